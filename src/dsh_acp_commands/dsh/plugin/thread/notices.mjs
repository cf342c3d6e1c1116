// What we tell the model between its steps, and what we tell the user in words that a reopened thread shows too.
import { threadOf } from '../live/threads.mjs'
import { NOTICE, textMessage } from '../log/messages.mjs'
import { appendRecord, recordIn } from '../log/records.mjs'
import { withheld } from './secrets.mjs'

/** @import { Method } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Logged } from '../services.mjs' */

export function keepForNextStep(/** @type {Thread} */ thread, notice) {
  appendRecord(thread.agent.session, 'early-notice', notice)
  thread.waitingNotices.push(notice)
}

/** It starts no turn. An idle agent gets it in its log, because a Stop or a close empties the inbox. */
export function tellModel(/** @type {Thread} */ thread, kind, text) {
  const { agent } = thread
  text = withheld(thread, text)
  if (agent.status !== 'idle') agent.inject(textMessage(kind, text))
  // dsh cannot reopen a log in which a message comes before the system prompt, which the first step writes.
  else if (agent.session.surface.nodes.length === 0) keepForNextStep(thread, { kind, text })
  else agent.session.append('user/message', textMessage(kind, text), { surfaceOp: 'append' })
}

export function recallNotices(/** @type {Thread} */ thread, /** @type {Logged[]} */ events) {
  const sinceLastStep = events.slice(events.findLastIndex(({ type }) => type === 'step/start') + 1)
  thread.waitingNotices = sinceLastStep.flatMap((event) => recordIn(event, 'early-notice') ?? [])
}

/** Of the check's results, only the latest counts, and only while that command is still the project's check. */
export function takeNotices(/** @type {Thread} */ thread) {
  const notices = thread.waitingNotices.splice(0)
  const result = notices.findLast(({ check }) => check)
  const counts = (notice) => !notice.check || (notice === result && notice.check === thread.surroundings?.check)
  return notices.filter(counts).map(({ kind, text }) => textMessage(kind, text))
}

/** @type {Method<'tellOfCheck'>} */
const tellOfCheck = ({ threadId, check, text }) => keepForNextStep(threadOf(threadId), { kind: NOTICE, text, check })

/** @type {Method<'recordNote'>} */
const recordNote = ({ threadId, text }) => appendRecord(threadOf(threadId).agent.session, 'note', { text })

export const methods = { tellOfCheck, recordNote }
