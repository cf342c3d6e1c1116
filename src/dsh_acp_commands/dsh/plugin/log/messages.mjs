// Messages for the model. The kind of source tells a user's own words from ours.
import { modules } from '../services.mjs'

export const ATTACHED_FILES = 'attached-files'
export const NOTICE = 'acp-commands-notice'
export const AWAITS_USER = 'The user did not answer, and will reply in a message.'

export const message = (kind, content) => modules['dsh-llm'].createUserMessage({ content, source: { kind } })

export function textMessage(kind, ...texts) {
  const content = texts.map((text) => ({ type: 'text', text }))
  return message(kind, content)
}

export const textOf = (content) => content.flatMap(({ text }) => text ?? []).join('\n')
