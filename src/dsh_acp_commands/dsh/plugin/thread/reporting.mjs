// Gives the Python side what it needs for a goal's report, and stores that report.
import { threadOf } from '../live/threads.mjs'
import { NOTICE } from '../log/messages.mjs'
import { appendRecord, recordIn } from '../log/records.mjs'
import { lastReportIn } from '../log/reports.mjs'
import { store } from '../log/storing.mjs'
import { service } from '../services.mjs'
import { totalOf } from './goal.mjs'
import { tellModel } from './notices.mjs'
import { sendState } from './state.mjs'

/** @import { AsyncMethod, Method } from '../link/types.js' */

/** @type {Method<'unreportedRun'>} */
function unreportedRun({ threadId }) {
  const thread = threadOf(threadId)
  const { isReportDue, isRunning, startedMs, wasCutOff, createdMs } = thread.goal
  if (!isReportDue || isRunning) return undefined
  const written = thread.agent.session.snapshotEvents().findLast(({ type }) => type === 'todo/write')
  const todos = written?.time >= createdMs ? written.data.todos : []
  return { goal: service('goals')?.get(thread.agent), total: totalOf(thread), startedMs, wasCutOff, todos }
}

/** @type {AsyncMethod<'recordReport'>} */
function recordReport({ threadId, report }) {
  const thread = threadOf(threadId)
  const { agent, goal } = thread
  appendRecord(agent.session, 'goal-report', report)
  // The user may have resumed the goal while the report was made.
  if (goal.isRunning) appendRecord(agent.session, 'goal-run', { startedMs: goal.startedMs })
  Object.assign(goal, { isReportDue: goal.isRunning, wasCutOff: false })
  sendState(thread)
  return store(agent)
}

/** @type {Method<'lastReport'>} */
const lastReport = ({ threadId }) => lastReportIn(threadOf(threadId).agent.session.snapshotEvents()).report

/** @type {Method<'recordNeed'>} */
const recordNeed = ({ threadId, need }) => appendRecord(threadOf(threadId).agent.session, 'need', need)

/** @type {Method<'needs'>} */
function needs({ threadId, sinceMs }) {
  const open = new Map()
  for (const event of threadOf(threadId).agent.session.snapshotEvents()) {
    const need = event.time >= sinceMs && recordIn(event, 'need')
    if (need) open.set(need.id, need)
    if (event.type !== 'user/message' || event.data.source.kind !== 'user') continue
    for (const { id, isMetByAMessage } of open.values()) if (isMetByAMessage) open.delete(id)
  }
  return [...new Set([...open.values()].map(({ text }) => text).filter(Boolean))]
}

/** @type {Method<'resumeAfterCrash'>} */
function resumeAfterCrash({ threadId, seconds, told }) {
  const thread = threadOf(threadId)
  const { run, total, wasCutOff } = thread.goal
  const goal = service('goals').get(thread.agent)
  if (!wasCutOff || goal?.phase !== 'active') return false
  // The log has the time only as far as the last request.
  const unlogged = Math.max(0, seconds - run.seconds)
  run.seconds += unlogged
  total.seconds += unlogged
  tellModel(thread, NOTICE, told)
  service('goals').resume(thread.agent, { id: goal.id, revision: goal.revision })
  return true
}

export const methods = { unreportedRun, recordReport, lastReport, recordNeed, needs, resumeAfterCrash }
