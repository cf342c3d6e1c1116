// Decides whether an agent may take its next step, and notices when a hook of the user's says no.
import { ask, drained, emit } from '../link/link.mjs'
import { Thread, threadServedBy } from '../live/threads.mjs'
import { NOTICE, textMessage, textOf } from '../log/messages.mjs'
import { on, rows, service } from '../services.mjs'
import { awaitUser, goalOf, runOf } from '../thread/goal.mjs'
import { keepForNextStep, takeNotices } from '../thread/notices.mjs'
import { fitForModel } from '../thread/secrets.mjs'
import { lostToSummary } from '../thread/summarised.mjs'
import { unheardImports } from '../thread/surroundings.mjs'
import { jobsOf } from '../tools/jobs.mjs'

/** @import { Ask, Summarised } from '../link/types.js' */
/** @import { Agent } from '../services.mjs' */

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
  if (decision.kind === 'reject' && !kinds.includes('goal') && !thread.turn.awaitsUser) {
    for (const { id } of messages) thread.work.unheard.delete(id)
    emit(thread.id, { type: 'step-blocked', hadPrompt: kinds.includes('user') })
  }
  return decision
}

const firstRoundThatMayBlock = () =>
  rows().find(({ name }) => name === '@deepseek-ai/dsh-tool-goal')?.entry.fiber?.config?.blockedAfterConsecutiveRounds

/** @type {(thread: Thread, agent: Agent, messages: any[], summarised?: Summarised) => Ask<'step-starting'> | undefined} */
function factsOfStep(thread, agent, messages, summarised) {
  const [isOwn, run] = [agent.id === thread.id, runOf(thread, agent.id)]
  const isGoalPaused = isOwn && goalOf(thread)?.phase === 'paused'
  if (!thread.hasCalledTools && !run && !summarised && !isGoalPaused) return undefined
  const kinds = messages.map(({ source }) => source.kind)
  const running = jobsOf(agent).filter(({ finishedAt }) => !finishedAt)
  const isAtWork = (id) => id !== agent.id && service('agents').get(id)?.status === 'running'
  return {
    agent: agent.id,
    run,
    summarised,
    isGoalPaused,
    hasUsersMessage: isOwn && kinds.includes('user'),
    startsRound: kinds.includes('goal'),
    blocksFromRound: run && firstRoundThatMayBlock(),
    jobsOfTheGoal: run && running.filter(({ startedAt }) => startedAt >= thread.goal.createdMs),
    hasWorkToAwait: running.length > 0 || [...thread.work.children].some(isAtWork),
  }
}

/** What the agent had yet to hear waits for its next step. */
function turnAway(/** @type {Thread} */ thread, /** @type {Agent} */ agent, messages) {
  for (const { content } of agent.id === thread.id ? messages : [])
    keepForNextStep(thread, { kind: NOTICE, text: textOf(content) })
  return { kind: 'reject' }
}

/** Ends the turn of an agent that gets nowhere. */
function stopAgent(/** @type {Thread} */ thread, /** @type {Agent} */ agent, messages) {
  if (agent.id === thread.id) awaitUser(thread)
  return turnAway(thread, agent, messages)
}

function askBeforeStep(/** @type {Thread} */ thread, { agent, messages, signal }, summarised) {
  const facts = factsOfStep(thread, agent, messages, summarised)
  return facts && ask(thread.id, 'step-starting', facts, signal)
}

/** Adds what the Python side has to tell the model, at the end of its history so that the provider's cache holds. */
async function brief(step, next) {
  const { agent, messages, signal } = step
  const thread = threadServedBy(agent.session)
  if (!thread) return next()
  // Between two tool calls, the Python side answers while dsh prepares the step. A summary can then bring more to tell.
  const isMidTurn = messages.length === 0
  const [decision, early] = await Promise.all([next(), isMidTurn ? askBeforeStep(thread, step) : undefined])
  const summarised = agent.id === thread.id ? lostToSummary(thread) : undefined
  const mustAsk = decision.kind !== 'reject' && !early?.stops && (!isMidTurn || summarised)
  const late = mustAsk ? await askBeforeStep(thread, step, summarised) : undefined
  const notices = [...(early?.notices ?? []), ...(late?.notices ?? [])]
  const news = notices.length > 0 ? [textMessage(NOTICE, ...notices)] : []
  if (decision.kind === 'reject') return turnAway(thread, agent, news)
  if (early?.stops || late?.stops) return stopAgent(thread, agent, [...messages, ...news])
  const waiting = agent.id === thread.id && !signal.aborted ? takeNotices(thread) : []
  const all = [...waiting, ...decision.messages, ...unheardImports(thread, agent.session), ...news]
  return { ...decision, messages: all.map((each) => fitForModel(thread, each)) }
}

export function watch() {
  on('agent/pre-step', brief, { prepend: true })
  on('agent/pre-step', gate, { prepend: true })
}
