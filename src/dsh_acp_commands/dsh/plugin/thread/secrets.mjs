// Replaces secret values in what the model is about to read. The Python side decides which those are.
import { threadOf } from '../live/threads.mjs'
import { readLog } from '../log/history.mjs'
import { ATTACHED_FILES } from '../log/messages.mjs'

/** @import { AsyncMethod, Method, Withheld } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

// Output can be cut inside a value. A shorter piece than this could be any text, and so could a single word.
const SHORTEST_PIECE = 8
const WORD = /^[-_ ]?[A-Z]?[a-z]{1,15}[-_ ]?$/
const CUT_AFTER = /$|\.\.\.|…| ?[([][^)\]\n]{0,80}truncated/my
const CUT_BEFORE = /(?<=^|\.\.\.|…)/my

const BETWEEN_NAME_AND_VALUE = String.raw`["']?\]?[ \t]*(?:=>|:=|[=:＝：>, ])[ \t]*(?:value=)?["']?`
const PLACEHOLDER = '[secret withheld: '

const escaped = (text) =>
  text.replace(/[^\w]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)

function matchesAt(/** @type {RegExp} */ sticky, text, index) {
  sticky.lastIndex = index
  return sticky.test(text)
}

/** Gives the start and the end of each place where the text has the value's first part, or its last, and a cut. */
function* cutPieces(/** @type {string} */ text, /** @type {string} */ value) {
  const [head, tail] = [value.slice(0, SHORTEST_PIECE), value.slice(-SHORTEST_PIECE)]
  for (let start, end = 0; (start = text.indexOf(head, end)) >= 0; ) {
    for (end = start; end < text.length && text[end] === value[end - start]; ) end += 1
    if (matchesAt(CUT_AFTER, text, end)) yield [start, end]
  }
  for (let start, end = 0; (start = text.indexOf(tail, end)) >= 0; ) {
    for (end = start + tail.length; start > 0 && text[start - 1] === value.at(start - end - 1); ) start -= 1
    if (matchesAt(CUT_BEFORE, text, start)) yield [start, end]
  }
}

function withoutCutPieces(text, /** @type {Withheld} */ { text: value, placeholder }) {
  if (value.length <= SHORTEST_PIECE) return text
  let [kept, done] = ['', 0]
  for (const [start, end] of [...cutPieces(text, value)].sort(([one], [other]) => one - other)) {
    if (end <= done || WORD.test(text.slice(start, end))) continue
    kept += text.slice(done, start) + placeholder
    done = end
  }
  return kept + text.slice(done)
}

/** In any letter case, and with any sign between its words. */
const anySpellingOf = (name) => name.split(/[-_.]/).map(escaped).join('[-_.]?')

function without(text, /** @type {Withheld} */ secret) {
  const { text: value, after, placeholder } = secret
  if (after === undefined) return withoutCutPieces(text.split(value).join(placeholder), secret)
  if (!text.includes(value)) return text
  const before = `(?<![a-z0-9])${anySpellingOf(after)}${BETWEEN_NAME_AND_VALUE}`
  const named = new RegExp(`(${before})(${escaped(value)})(?![\\w-])`, 'gi')
  return text.replace(named, (whole, name, found) => (found === value ? name + placeholder : whole))
}

/** `advice` collects what the model should be told of that. `file` is the one that a file tool quotes the text from. */
export function withheld(/** @type {Thread} */ thread, /** @type {string} */ text, advice = new Set(), file = '') {
  if (text.includes('\0')) {
    // UTF-16 that is read as UTF-8 has a NUL between its letters.
    const joined = text.replaceAll('\0', '').toWellFormed()
    const cleaned = withheld(thread, joined, advice, file)
    return cleaned === joined ? text.toWellFormed() : cleaned
  }
  for (const secret of thread.secrets) {
    const replaced = file && secret.readableIn?.includes(file) ? text : without(text, secret)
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

/** @type {Method<'withoutSecrets'>} */
const withoutSecrets = ({ threadId, secret }) => withheld(threadOf(threadId), secret)

/** dsh logs what a card shows beside what the model got. A placeholder there shows a value that may be gone by now. */
function holdsSecret(/** @type {string[]} */ values, { type, data }) {
  if (type === 'user/message' || type === 'agent/inbox/spliced') return false // What the user sent was not withheld.
  const logged = JSON.stringify(data) ?? ''
  const quotesAFile = /"meta":\{.*"(lines|diffs|matches|files)":/.test(logged)
  return (quotesAFile && logged.includes(PLACEHOLDER)) || values.some((value) => logged.includes(value))
}

/** @type {AsyncMethod<'logHoldsSecrets'>} */
async function logHoldsSecrets({ threadId }) {
  const { secrets } = threadOf(threadId)
  const values = secrets.filter(({ after }) => after === undefined).map(({ text }) => JSON.stringify(text).slice(1, -1))
  const logs = [threadId]
  for (const id of logs) {
    const { events } = await readLog(id).catch(() => ({ events: [] }))
    if (events.some((event) => holdsSecret(values, event))) return true
    const children = events.filter(({ type }) => type === 'subagent/catalog').map(({ data }) => data.childId)
    logs.push(...children.filter((child) => !logs.includes(child)))
  }
  return false
}

export const methods = { logHoldsSecrets, withhold, withoutSecrets }
