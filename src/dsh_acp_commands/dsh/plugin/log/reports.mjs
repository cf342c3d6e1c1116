// Finds goals' reports in a log. An ending that has none, as in a thread of 0.4.0 or of dsh itself, is converted here.
import { recordIn } from './records.mjs'

/** @import { GoalReport, Proof } from '../link/types.js' */
/** @import { Logged } from '../services.mjs' */
/** @typedef {{ isRunOpen?: boolean, isInTurn?: boolean, hasFacts?: boolean, report?: GoalReport }} Reports */

const UNJUDGED = 'the model marked it complete, but its last changes were not checked.'

/** @returns {Proof} */
function proofIn({ tests = [], testCount = 0, oldTests = 'pass', whyUnknown = '', catchesOldCode = undefined }) {
  const oldTestsPass = oldTests === 'unknown' ? undefined : oldTests !== 'fail'
  const unnamed = testCount - tests.length
  return { changed: tests, unnamed, oldTestsPass, failsWithoutChange: catchesOldCode, whyUnknown }
}

/** @returns {GoalReport['outcome']} */
function outcomeIn({ pausedFor, check, failsNow, proof }) {
  if (pausedFor) return 'paused'
  if (!check) return 'unchecked'
  if (failsNow) return 'check-fails'
  return { fail: 'only-with-changed-tests', unknown: 'tests-changed' }[proof?.oldTests] ?? 'passed'
}

/** @returns {GoalReport} */
function ofFacts(facts) {
  const { pausedFor: cause, check, proof, files: count, fileNames: names } = facts
  const files = count ? { count, names } : undefined
  const outcome = outcomeIn(facts)
  return { outcome, cause, canResume: Boolean(cause), check, proof: proof && proofIn(proof), files, spent: facts }
}

/** @type {(state: Reports, event: Logged) => GoalReport | undefined} */
function reportIn({ isRunOpen, isInTurn, hasFacts }, event) {
  const [own, facts] = [recordIn(event, 'goal-report'), recordIn(event, 'goal')]
  if (own) return own
  if (facts) return facts.isProvisional ? undefined : ofFacts(facts)
  if (recordIn(event, 'verdict-dropped')) return { outcome: 'stopped', cause: UNJUDGED }
  if (recordIn(event, 'goal-stopped')) return { outcome: 'stopped', canResume: true }
  const goal = event.type === 'goal/change' && !isRunOpen && !hasFacts ? event.data.goal : undefined
  if (goal?.phase === 'blocked' && event.data.operation !== 'edit') return { outcome: 'blocked', canResume: true }
  if (!isInTurn) return undefined
  if (goal?.phase === 'paused') return { outcome: 'paused', canResume: true }
  return goal?.phase === 'complete' ? { outcome: 'unchecked' } : undefined
}

/**
 * Folds a log. The result has the report that this event makes, if it makes one.
 * @type {(state: Reports, event: Logged) => Reports}
 */
export function followReports(state, event) {
  const { type, data } = event
  let { isRunOpen = false, isInTurn = false, hasFacts = false } = state
  if (recordIn(event, 'goal-run') || recordIn(event, 'goal-report')) isRunOpen = Boolean(recordIn(event, 'goal-run'))
  if (type === 'turn/start' || type === 'turn/end') isInTurn = type === 'turn/start'
  if (recordIn(event, 'goal')) hasFacts = true
  if (type === 'goal/change' && data.goal?.phase === 'active') hasFacts = false
  const report = reportIn(state, event)
  return { isRunOpen, isInTurn, hasFacts, ...(report && { report }) }
}

/**
 * The report of the goal that the log ends with, and whether a later run has none yet.
 * @type {(events: Logged[]) => Reports}
 */
export function lastReportIn(events) {
  /** @type {Reports} */
  let state = {}
  let last
  for (const event of events) {
    state = followReports(state, event)
    last = event.type === 'goal/change' && event.data.operation === 'create' ? undefined : (state.report ?? last)
  }
  return { isRunOpen: state.isRunOpen, report: last }
}
