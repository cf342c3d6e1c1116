// Messages for the model. The kind of source tells a user's own words from ours.
import { modules } from '../services.mjs'

export const message = (kind, content) => modules['dsh-llm'].createUserMessage({ content, source: { kind } })

export function textMessage(kind, ...texts) {
  const content = texts.map((text) => ({ type: 'text', text }))
  return message(kind, content)
}

/** It starts no turn. An idle agent gets it in its log, because a Stop or a close empties the inbox. */
export function tellModel(/** @type {import('../services.mjs').Agent} */ agent, kind, text) {
  if (agent.status === 'idle') agent.session.append('user/message', textMessage(kind, text), { surfaceOp: 'append' })
  else agent.inject(textMessage(kind, text))
}
