// The threads that this process holds.
import { service } from '../services.mjs'

/**
 * @typedef {object} Thread
 * @property {string} id
 * @property {import('../services.mjs').Agent} agent
 * @property {() => Promise<void>} dispose
 * @property {ReturnType<typeof import('../log/events.mjs').translator>} translate
 * @property {string[]} folders The project's real folders. The first is the one that dsh knows of.
 * @property {boolean} [hasMoved] The first is not where the thread was made.
 * @property {string} briefing What the model is told of this place.
 * @property {boolean} usesBuffers
 * @property {number} [lastTurnSeq]
 * @property {number} [busySince] When the work of the open prompt began.
 * @property {boolean} [isCompacting]
 * @property {any} route The picked model.
 * @property {any} model What dsh knows of it.
 * @property {any} [turnRoute] The model of the running turn.
 * @property {any[]} skills
 * @property {any[]} servers
 * @property {Set<string>} children
 * @property {Map<number, { controller: AbortController, done: Promise<any> }>} admissions
 * @property {number} stopping How many calls are stopping it.
 * @property {boolean} [awaitsUser] A question was dismissed, so the turn may not go on.
 * @property {any} [stream] The model call in progress.
 */

/** @type {Map<string, Thread>} */
export const threads = new Map()

export function threadOf(id) {
  if (!threads.has(id)) throw new Error(`thread ${id} is not open`)
  return threads.get(id)
}

/** The thread of this session, or the one whose subagent it is, at any depth. */
export function threadServedBy(session) {
  if (session?.header.origin !== 'subagent') return threads.get(session?.id)
  return threadServedBy(service('sessions').get(session.header.parentSession))
}
