// Decides whether an agent may take its next step, and notices when a hook of the user's says no.
import { ask, drained, emit } from '../link/link.mjs'
import { earlyNotices, textMessage } from '../log/messages.mjs'
import { on, onLogged, service } from '../services.mjs'
import { hasCalledTools } from '../tools/calls.mjs'
import { armedGoal, isStopping } from './stopping.mjs'
import { threads, threadServedBy } from './threads.mjs'

const awaitingUser = new WeakSet()

/** The user wants to type, so neither the turn nor a goal may go on. */
export function awaitUser(/** @type {import('./threads.mjs').Thread} */ thread) {
  awaitingUser.add(thread)
  if (service('goals')?.get(thread.agent)?.activation === 'armed') service('goals').disarm(thread.agent)
}

async function gate({ agent, messages }, next) {
  // An editor that has stopped reading holds the agent here, so output cannot pile up.
  await drained()
  const thread = threads.get(agent.id)
  if (!thread) return next()
  const kinds = messages.map(({ source }) => source.kind)
  // Stopping a subagent wakes its parent, which must not reach the model again.
  if (isStopping(thread)) return { kind: 'reject' }
  if (awaitingUser.has(thread) && !kinds.includes('user')) {
    // A rejected step's messages are discarded, and one may be a subagent's report.
    for (const message of messages) if (message.source.kind !== 'goal') agent.inject(message)
    return { kind: 'reject' }
  }
  awaitingUser.delete(thread)
  const decision = await next()
  // dsh itself rejects the round of a goal that has just changed.
  if (decision.kind === 'reject' && !kinds.includes('goal'))
    emit(thread.id, { type: 'step-blocked', hadPrompt: kinds.includes('user') })
  return decision
}

/** Adds what the Python side has to tell the model, at the end of its history so that the provider's cache holds. */
async function brief({ agent, signal }, next) {
  const [decision, thread] = [await next(), threadServedBy(agent.session)]
  if (decision.kind === 'reject' || !thread) return decision
  const mayHaveNews = hasCalledTools(thread) || armedGoal(thread.agent)
  const { notices = [] } = (mayHaveNews && (await ask(thread.id, 'step-starting', { agent: agent.id }, signal))) || {}
  const news = notices.length > 0 ? [textMessage('acp-commands-notice', ...notices)] : []
  return { ...decision, messages: [...earlyNotices(agent), ...decision.messages, ...news] }
}

export function watch() {
  on('agent/pre-step', brief, { prepend: true })
  on('agent/pre-step', gate, { prepend: true })
  onLogged(({ id }, { type }) => type === 'turn/end' && awaitingUser.delete(threads.get(id)))
}
