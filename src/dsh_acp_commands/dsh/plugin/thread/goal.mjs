// Whether a thread's goal runs, who works for it, and what it has spent. The Python side judges these figures.
import { attempt } from '../link/errors.mjs'
import { emit } from '../link/link.mjs'
import { nothingSpent, threadOf, threads, threadServedBy } from '../live/threads.mjs'
import { chargeIn } from '../log/charges.mjs'
import { appendRecord, lastRecord, recordIn } from '../log/records.mjs'
import { lastReportIn } from '../log/reports.mjs'
import { store } from '../log/storing.mjs'
import { priceOf, pricesDate } from '../providers/prices.mjs'
import { on, onLogged, service } from '../services.mjs'
import { sendState } from './state.mjs'

/** @import { AsyncMethod, GoalRun, GoalTotal, Method } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Logged, Session } from '../services.mjs' */

const TICK_MS = 1000
// A longer gap between two ticks means that the machine slept, which is no working time.
const LONGEST_TICK_MS = 3000

/** Each turn asks several times, and dsh is slow to say that a thread has never had one. */
export const goalOf = (/** @type {Thread} */ { agent, goal }) =>
  goal.hasEverExisted ? service('goals')?.get(agent) : undefined

export function armedGoal(/** @type {Thread} */ thread) {
  const goal = goalOf(thread)
  return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
}

/** The user wants to type, so neither the turn nor a goal may go on. */
export function awaitUser(/** @type {Thread} */ thread) {
  thread.turn.awaitsUser = true
  if (armedGoal(thread)) service('goals').disarm(thread.agent)
}

function spend(
  /** @type {Thread} */ { goal },
  /** @type {'rounds' | 'seconds' | 'tokens' | 'dollars'} */ what,
  amount,
) {
  goal.run[what] += amount
  goal.total[what] += amount
}

function readClock(/** @type {Thread} */ thread) {
  const [{ clock }, nowMs] = [thread.goal, performance.now()]
  if (!clock) return
  spend(thread, 'seconds', Math.min(nowMs - clock.readMs, LONGEST_TICK_MS) / 1000)
  clock.readMs = nowMs
}

/** The Python side may be waiting for the user or for a provider, with no step in sight at which to judge the time. */
function tick(/** @type {Thread} */ thread) {
  readClock(thread)
  const { isRunning, isClosing, run, budget } = thread.goal
  if ((isRunning || isClosing) && run.seconds >= budget.seconds)
    emit(thread.id, { type: 'time-spent', run: runOf(thread, thread.id) })
}

/** The log has the total, because a goal can go on in another process. */
function saveTotal(/** @type {Thread} */ thread) {
  readClock(thread)
  appendRecord(thread.agent.session, 'goal-spent', { ...thread.goal.total, run: thread.goal.run })
}

export function dropVerdict(/** @type {Thread} */ { goal }) {
  goal.verdict = undefined
}

/** For when all of the thread's work has ended. */
export function endRun(/** @type {Thread} */ thread) {
  const { goal } = thread
  goal.isClosing = false
  if (!goal.clock || goal.isRunning) return
  saveTotal(thread)
  clearInterval(goal.clock.timer)
  goal.clock = undefined
  goal.subagents.clear()
}

/**
 * The run that this agent works for, if any.
 * @type {(thread: Thread, agentId: string) => GoalRun | undefined}
 */
export function runOf(thread, agentId) {
  const { isRunning, isClosing, subagents, startedMs: number, run: spent, budget } = thread.goal
  if (!isRunning && !isClosing && !subagents.has(agentId)) return undefined
  readClock(thread)
  const route = thread.model.ofLastTurn ?? thread.model.picked
  const unpriced = spent.unpriced ?? (priceOf(route) ? undefined : route.model)
  return { number, spent: { ...spent, pricesDate: pricesDate() }, budget, isRunning, unpriced }
}

export function recallGoal(/** @type {Thread} */ { goal }, /** @type {Logged[]} */ events) {
  goal.hasEverExisted = events.some(({ type }) => type === 'goal/change')
  const created = events.findLast(({ type, data }) => type === 'goal/change' && data.operation === 'create')
  // The model may have begun the work in the turn in which it set the goal.
  const edge = events.findLast(({ type, seq }) => seq < created?.seq && (type === 'turn/start' || type === 'turn/end'))
  goal.createdMs = (edge?.type === 'turn/start' ? edge : created)?.time ?? 0
  const { run, ...total } = lastRecord(events.slice(created?.seq ?? events.length), 'goal-spent') ?? {}
  goal.total = { ...nothingSpent(), ...total }
  goal.isReportDue = goal.wasCutOff = lastReportIn(events).isRunOpen
  const started = events.findLast((event) => recordIn(event, 'goal-run'))
  goal.startedMs = started?.data.startedMs ?? 0
  if (goal.wasCutOff && lastRecord(events.slice(started.seq), 'goal-spent')) goal.run = { ...run }
  goal.budget = lastRecord(events, 'budget') ?? {}
}

function followActivation(/** @type {Thread} */ thread, isArmed) {
  const { goal } = thread
  if (goal.isRunning === isArmed) return
  goal.isRunning = isArmed
  sendState(thread)
  if (!isArmed) return
  goal.hasTurn = thread.turn.isOpen
  goal.clock ??= { timer: setInterval(tick, TICK_MS, thread).unref(), readMs: performance.now() }
  // A run that was cut off still has no report only if it is being resumed after a crash.
  if (goal.wasCutOff) return void (goal.wasCutOff = false)
  Object.assign(goal, { run: nothingSpent(), startedMs: Math.max(Date.now(), goal.startedMs + 1) })
  // dsh takes no event while it tells of one. /undo brings a goal back and pauses it in one tick, which is no run.
  queueMicrotask(() => attempt(() => goal.isRunning && openRun(thread)))
}

function openRun(/** @type {Thread} */ thread) {
  appendRecord(thread.agent.session, 'goal-run', { startedMs: thread.goal.startedMs })
  thread.goal.isReportDue = true
  sendState(thread)
}

function followLog(/** @type {Thread} */ thread, /** @type {Session} */ session, /** @type {Logged} */ event) {
  const [{ goal }, { type, data, time }, isOwn] = [thread, event, session.id === thread.id]
  if (!isOwn && (goal.isRunning || goal.subagents.has(session.header.parentSession))) goal.subagents.add(session.id)
  if (isOwn && type === 'goal/change') {
    goal.hasEverExisted = true
    goal.verdict = data.goal?.phase === 'complete' && thread.turn.isOpen ? {} : undefined
  }
  if (isOwn && type === 'goal/change' && data.operation === 'create')
    Object.assign(goal, { total: nothingSpent(), createdMs: thread.turn.isOpen ? thread.work.busySince : time })
  // The model's closing words come after the goal has ended, and count too.
  if (isOwn && (type === 'turn/start' || type === 'turn/end')) goal.hasTurn = goal.isRunning || goal.isClosing
  if (!(isOwn ? goal.isRunning || goal.hasTurn : goal.subagents.has(session.id))) return
  if (isOwn && type === 'user/message' && data.source.kind === 'goal' && data.source.round > 0)
    spend(thread, 'rounds', 1)
  const charge = chargeIn(event)
  if (!charge) return
  spend(thread, 'tokens', charge.tokens)
  spend(thread, 'dollars', charge.dollars ?? 0)
  goal.total.isAtPeakPrices ||= charge.isAtPeakPrices
  if (charge.dollars === undefined) goal.run.unpriced = goal.total.unpriced = charge.model
  queueMicrotask(() => attempt(() => saveTotal(thread)))
}

export function watch() {
  on('goal/activation-changed', ({ sessionId, goal }) => {
    if (threads.has(sessionId)) followActivation(threads.get(sessionId), goal?.activation === 'armed')
  })
  onLogged((session, event) => threadServedBy(session) && followLog(threadServedBy(session), session, event))
}

/** @type {Method<'budget'>} */
const budget = ({ threadId }) => threadOf(threadId).goal.budget

/** @type {AsyncMethod<'setBudget'>} */
function setBudget({ threadId, budget }) {
  const { agent, goal } = threadOf(threadId)
  appendRecord(agent.session, 'budget', (goal.budget = budget))
  return store(agent)
}

/** @type {(thread: Thread) => GoalTotal} */
export function totalOf(thread) {
  readClock(thread)
  const { total, createdMs, run, budget } = thread.goal
  const latest = thread.agent.session.snapshotEvents().findLast((event) => recordIn(event, 'goal-start'))
  return {
    spent: { ...total, pricesDate: pricesDate() },
    createdMs,
    start: latest?.time >= createdMs ? latest.data : undefined,
    hasRunBefore: Boolean(latest),
    secondsLeft: budget.seconds && budget.seconds - run.seconds,
  }
}

/** @type {Method<'goalTotal'>} */
const goalTotal = ({ threadId }) => totalOf(threadOf(threadId))

/** @type {Method<'recordStart'>} */
const recordStart = ({ threadId, start }) => appendRecord(threadOf(threadId).agent.session, 'goal-start', start)

export const methods = { budget, setBudget, goalTotal, recordStart }
