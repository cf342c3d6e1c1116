// Decides whether an agent may take its next step, and notices when a hook of the user's says no.
import { drained, emit } from '../link/link.mjs'
import { on } from '../services.mjs'
import { threads } from './threads.mjs'

async function gate({ agent, messages }, next) {
  // An editor that has stopped reading holds the agent here, so output cannot pile up.
  await drained()
  const thread = threads.get(agent.id)
  if (!thread) return next()
  const kinds = messages.map(({ source }) => source.kind)
  // Stopping a subagent wakes its parent, which must not reach the model again.
  if (thread.stopping > 0) return { kind: 'reject' }
  if (thread.awaitsUser && !kinds.includes('user')) {
    // A rejected step's messages are discarded, and one may be a subagent's report.
    for (const message of messages) if (message.source.kind !== 'goal') agent.inject(message)
    return { kind: 'reject' }
  }
  thread.awaitsUser = false
  const decision = await next()
  // dsh itself rejects the round of a goal that has just changed.
  if (decision.kind === 'reject' && !kinds.includes('goal'))
    emit(thread.id, { type: 'step-blocked', hadPrompt: kinds.includes('user') })
  return decision
}

export const watchSteps = () => on('agent/pre-step', gate, { prepend: true })
