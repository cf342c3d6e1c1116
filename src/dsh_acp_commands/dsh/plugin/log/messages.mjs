// Messages for the model. The kind of source tells a user's own words from ours.
import { modules } from '../services.mjs'
import { appendRecord, recordIn } from './records.mjs'

export const message = (kind, content) => modules['dsh-llm'].createUserMessage({ content, source: { kind } })

export function textMessage(kind, ...texts) {
  const content = texts.map((text) => ({ type: 'text', text }))
  return message(kind, content)
}

// dsh cannot reopen a log in which a message comes before the system prompt, which the first step writes.
const hasNoMessages = (agent) => agent.session.surface.nodes.length === 0

/** It starts no turn. An idle agent gets it in its log, because a Stop or a close empties the inbox. */
export function tellModel(/** @type {import('../services.mjs').Agent} */ agent, kind, text) {
  if (agent.status !== 'idle') agent.inject(textMessage(kind, text))
  else if (hasNoMessages(agent)) appendRecord(agent.session, 'early-notice', { kind, text })
  else agent.session.append('user/message', textMessage(kind, text), { surfaceOp: 'append' })
}

/** For a thread's first step: what the model was to be told before it. */
export function earlyNotices(/** @type {import('../services.mjs').Agent} */ agent) {
  const events = hasNoMessages(agent) ? agent.session.snapshotEvents() : []
  return events
    .flatMap((event) => recordIn(event, 'early-notice') ?? [])
    .map(({ kind, text }) => textMessage(kind, text))
}
