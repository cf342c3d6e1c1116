// Decides whether an agent may take its next step, and notices when a hook of the user's says no.
import { drained, emit } from '../link/link.mjs'
import { on, onLogged, service } from '../services.mjs'
import { isStopping } from './stopping.mjs'
import { threads } from './threads.mjs'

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

export function watch() {
  on('agent/pre-step', gate, { prepend: true })
  onLogged(({ id }, { type }) => type === 'turn/end' && awaitingUser.delete(threads.get(id)))
}
