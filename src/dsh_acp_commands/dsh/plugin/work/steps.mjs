// Decides whether an agent may take its next step, and notices when a hook of the user's says no.
import { ask, drained, emit } from '../link/link.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { NOTICE, textMessage } from '../log/messages.mjs'
import { on } from '../services.mjs'
import { runOf } from '../thread/goal.mjs'
import { takeNotices } from '../thread/notices.mjs'
import { fitForModel } from '../thread/secrets.mjs'

async function gate({ agent, messages }, next) {
  // An editor that has stopped reading holds the agent here, so output cannot pile up.
  await drained()
  const thread = threadServedBy(agent.session)
  // Stopping a subagent wakes its parent, which must not reach the model again.
  if (thread?.work.stops.size > 0) return { kind: 'reject' }
  if (thread?.id !== agent.id) return next()
  const kinds = messages.map(({ source }) => source.kind)
  if (thread.turn.awaitsUser && !kinds.includes('user')) {
    // A rejected step's messages are discarded, and one may be a subagent's report.
    for (const message of messages) if (message.source.kind !== 'goal') agent.inject(message)
    return { kind: 'reject' }
  }
  thread.turn.awaitsUser = false
  const decision = await next()
  // dsh itself rejects the round of a goal that has just changed.
  if (decision.kind === 'reject' && !kinds.includes('goal')) {
    for (const { id } of messages) thread.work.unheard.delete(id)
    emit(thread.id, { type: 'step-blocked', hadPrompt: kinds.includes('user') })
  }
  return decision
}

/** Adds what the Python side has to tell the model, at the end of its history so that the provider's cache holds. */
async function brief({ agent, signal }, next) {
  const [decision, thread] = [await next(), threadServedBy(agent.session)]
  if (decision.kind === 'reject' || !thread) return decision
  const run = runOf(thread, agent.id)
  const answer =
    (thread.hasCalledTools || run) && (await ask(thread.id, 'step-starting', { agent: agent.id, run }, signal))
  const news = answer?.notices?.length > 0 ? [textMessage(NOTICE, ...answer.notices)] : []
  const waiting = agent.id === thread.id && !signal.aborted ? takeNotices(thread) : []
  return { ...decision, messages: [...waiting, ...decision.messages, ...news].map((each) => fitForModel(thread, each)) }
}

export function watch() {
  on('agent/pre-step', brief, { prepend: true })
  on('agent/pre-step', gate, { prepend: true })
}
