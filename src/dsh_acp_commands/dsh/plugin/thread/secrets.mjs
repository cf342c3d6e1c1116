// Replaces secret values in what the model is about to read. The Python side decides which those are.
import { threadOf } from '../live/threads.mjs'
import { ATTACHED_FILES } from '../log/messages.mjs'

/** @import { Method, Withheld } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

// Output can be cut inside a value. A shorter piece than this could be any text.
const SHORTEST_PIECE = 8

const escaped = (text) =>
  text.replace(/[^\w]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)

function withoutCutPieces(text, /** @type {Withheld} */ { text: value, placeholder }) {
  if (value.length <= SHORTEST_PIECE) return text
  const [head, tail] = [value.slice(0, SHORTEST_PIECE), value.slice(-SHORTEST_PIECE)]
  if (!text.includes(head) && !text.includes(tail)) return text
  function inLine(line) {
    const body = line.replace(/(\s*(\.\.\.|…) ?[([][^)\]]*[)\]])?\r?$/, '')
    const start = body.lastIndexOf(head)
    if (start >= 0 && value.startsWith(body.slice(start)))
      line = line.slice(0, start) + placeholder + line.slice(body.length)
    const end = line.indexOf(tail) + SHORTEST_PIECE
    return end >= SHORTEST_PIECE && value.endsWith(line.slice(0, end)) ? placeholder + line.slice(end) : line
  }
  return text
    .split('\n')
    .map((line) => (line.includes(head) || line.includes(tail) ? inLine(line) : line))
    .join('\n')
}

function without(text, /** @type {Withheld} */ secret) {
  const { text: value, after, placeholder } = secret
  if (after === undefined) return withoutCutPieces(text.split(value).join(placeholder), secret)
  if (!text.includes(value)) return text
  const named = new RegExp(`((?<!\\w)${escaped(after)}["']?[ \\t]*[=: ][ \\t]*["']?)${escaped(value)}(?![\\w-])`, 'g')
  return text.replace(named, (_, name) => name + placeholder)
}

/** `advice` collects what the model should be told of that. */
export function withheld(/** @type {Thread} */ thread, /** @type {string} */ text, advice = new Set()) {
  for (const secret of thread.secrets) {
    const replaced = without(text, secret)
    if (replaced !== text) advice.add(secret.advice)
    text = replaced
  }
  return text.toWellFormed()
}

/** Returns the same blocks if none of them changes. */
export function mapText(content, change) {
  const changed = content.map((block) => (block.type === 'text' ? { ...block, text: change(block.text) } : block))
  return changed.some((block, index) => block.text !== content[index].text) ? changed : content
}

/** What the user typed or attached is theirs to send. */
export function fitForModel(/** @type {Thread} */ thread, message) {
  const isUsers = message.source.kind === 'user' || message.source.kind === ATTACHED_FILES
  const content = mapText(message.content, (text) => (isUsers ? text.toWellFormed() : withheld(thread, text)))
  return content === message.content || message.source.kind === 'goal' ? message : { ...message, content }
}

export const placeholdersIn = (input) => [
  ...new Set(JSON.stringify(input)?.match(/\[secret withheld: [^\]"…]{1,80}\]/g)),
]

/** @type {Method<'withhold'>} */
const withhold = ({ threadId, secret }) => void (threadOf(threadId).secrets = secret)

export const methods = { withhold }
