// The threads that this process holds. A thread never changes: each module keeps what it knows of one by itself.
import { service } from '../services.mjs'

/**
 * @typedef {Readonly<{
 *   id: string,
 *   agent: import('../services.mjs').Agent,
 *   project: Readonly<import('../link/types.js').Project>,
 * }>} Thread
 */

/** @type {Map<string, Thread>} */
export const threads = new Map()

export function threadOf(id) {
  if (!threads.has(id)) throw new Error(`thread ${id} is not open`)
  return threads.get(id)
}

/**
 * The thread of this session, or the one whose subagent it is, at any depth.
 * @returns {Thread | undefined}
 */
export function threadServedBy(session) {
  if (session?.header.origin !== 'subagent') return threads.get(session?.id)
  return threadServedBy(service('sessions').get(session.header.parentSession))
}

/**
 * A module's own state for each thread. It is made on first use, and goes with the thread.
 * @type {<State>(make: (thread: Thread) => State) => (thread: Thread) => State}
 */
export function perThread(make) {
  const states = new WeakMap()
  return (thread) => states.get(thread) ?? states.set(thread, make(thread)).get(thread)
}
