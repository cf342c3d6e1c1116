// Messages for the model. The kind of source tells a user's own words from ours.
import { modules } from '../services.mjs'

export const message = (kind, content) => modules['dsh-llm'].createUserMessage({ content, source: { kind } })

export function textMessage(kind, ...texts) {
  const content = texts.map((text) => ({ type: 'text', text }))
  return message(kind, content)
}
