// What the plugin asks the Python side goes out in the feed, behind the tool call that it is about.
import { emit } from './link.mjs'
import { on, service } from './services.mjs'
import { threads } from './threads.mjs'

const open = new Map()
let lastId = 0

/**
 * Resolves with what `answer` brings, or with nothing if there is none or the signal aborts.
 * @type {(threadId: string, event: import('./link.mjs').FeedEvent, signal?: AbortSignal) => Promise<any>}
 */
export function ask(threadId, event, signal) {
  if (signal?.aborted) return Promise.resolve()
  const id = ++lastId
  emit(threadId, { ...event, id })
  const withdraw = () => {
    emit(threadId, { type: 'ask-withdrawn', id })
    open.get(id)()
  }
  signal?.addEventListener('abort', withdraw)
  return new Promise((resolve) => open.set(id, resolve)).finally(() => {
    signal?.removeEventListener('abort', withdraw)
    open.delete(id)
  })
}

export function watch() {
  on('approval/request', async ({ agent, toolName, callId, reason, signal }, next) => {
    if (!threads.has(agent.id)) return next()
    return (await ask(agent.id, { type: 'approval', toolName, callId, reason }, signal)) ?? 'cancelled'
  })

  on('user-questions/request', async ({ agent, questions, signal }, next) => {
    if (!threads.has(agent?.id)) return next()
    const answers = await ask(agent.id, { type: 'questions', questions }, signal)
    if (answers) return { answers }
    if (!signal?.aborted) {
      // The user wants to type, so neither the turn nor a goal may go on.
      threads.get(agent.id).awaitsUser = true
      if (service('goals')?.get(agent)?.activation === 'armed') service('goals').disarm(agent)
    }
    const error = new Error('The user did not answer, and will reply in a message.')
    throw Object.assign(error, { name: 'UserQuestionError', code: 'ASK_CANCELLED' })
  })
}

export const methods = { answer: ({ id, answer }) => open.get(id)?.(answer ?? undefined) }
