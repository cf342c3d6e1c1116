// Tells the Python side when each tool call starts and ends, so that it can record what the call changed.
import { AsyncLocalStorage } from 'node:async_hooks'
import { ask } from '../link/link.mjs'
import { on } from '../services.mjs'
import { threadServedBy } from '../thread/threads.mjs'

/**
 * @typedef {object} Call
 * @property {import('../thread/threads.mjs').Thread} thread
 * @property {{ call: number, place: number }} identity
 * @property {import('../services.mjs').Session} session That of the agent which makes it, which can be a subagent.
 * @property {string} name
 * @property {string} callId
 * @property {AbortSignal} signal
 * @property {boolean} [watched] The Python side waits to hear of its end.
 * @property {Map<string, string>} texts What `stat` has fetched for `readText`.
 */

/** @type {AsyncLocalStorage<Call>} */
export const currentCall = new AsyncLocalStorage()
/** The tools whose writes a tap reports one by one. */
export const tappedTools = new Set()
let lastCall = 0

/** The question always arrives, whatever the signal. Stop only ends the wait. */
function tell(
  /** @type {Call} */ { thread, identity, signal },
  /** @type {import('../link/link.mjs').FeedEvent} */ event,
) {
  return new Promise((resolve) => {
    const stop = () => resolve(undefined)
    signal.addEventListener('abort', stop)
    if (signal.aborted) stop()
    ask(thread.id, { ...event, ...identity }).then((answer) => {
      signal.removeEventListener('abort', stop)
      resolve(answer)
    })
  })
}

async function begin(/** @type {Call} */ call) {
  if (!tappedTools.has(call.name))
    call.watched = (await tell(call, { type: 'call-starting', name: call.name })) !== false
}

async function end(/** @type {Call} */ call) {
  if (call.watched) await tell(call, { type: 'call-ended' })
  call.watched = false
}

/** What the user saves while a call waits for approval is not that call's work. */
export async function paused(wait) {
  const call = currentCall.getStore()
  if (!call?.watched) return wait()
  await end(call)
  return wait().finally(() => begin(call))
}

export function watchCalls() {
  on('tools/execute', async ({ agent, name, callId, signal }, next) => {
    const thread = threadServedBy(agent?.session)
    if (!thread) return next()
    const identity = { call: ++lastCall, place: thread.lastTurnSeq ?? thread.agent.session.seq }
    const call = { thread, session: agent.session, identity, name, callId, signal, texts: new Map() }
    await begin(call)
    return currentCall.run(call, async () => next()).finally(() => end(call))
  })
}
