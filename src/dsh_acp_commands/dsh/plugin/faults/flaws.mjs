// Follows one reply as it streams, and tells what is wrong with it.
import { attempt } from '../link/errors.mjs'
import { LoopFinder } from './loops.mjs'

/** @import { Ask } from '../link/types.js' */

const CODE = /```[^]*?(```|$)|`[^`\n]*`/g
const THOUGHT = /^\s*<think>[^]*?(<\/think>|$)/
const CALL_AS_TEXT =
  /<[｜|]+DSML[｜|]+\s*(tool_calls|function_calls|invoke)|<[｜|]tool[▁_]calls?[▁_]begin|<tool_call>\s*[{<]|<function=\w+>|<invoke name="|\[TOOL_CALLS\]/

/** dsh's adapters mend a bare line break or backslash without loss. Anything more, they complete by guessing. */
function isWhole(json) {
  const parsed = attempt(() => JSON.parse(json.replace(/\\[^]|[\0-\x1f]/g, ' ').trim() || '{}'))
  return Boolean(parsed) && typeof parsed === 'object' && !Array.isArray(parsed)
}

/** Small local models write a call as JSON, with nothing around it but a fence. */
function isBareCall(said, tools) {
  const parsed = attempt(() => JSON.parse(said.trim().replace(/^```\w*|```$/g, '')))
  return tools.some(({ name }) => name === parsed?.name) && typeof (parsed.arguments ?? parsed.parameters) === 'object'
}

export class Reply {
  text = ''
  characters = 0
  /** @type {Map<number, { name?: string, json: string }>} */
  calls = new Map()
  usage
  isLoop = false
  #loopFinders = { 'text-delta': new LoopFinder(), 'reasoning-delta': new LoopFinder() }

  follow(chunk) {
    this.isLoop ||= Boolean(this.#loopFinders[chunk.type]?.add(chunk.text))
    if (chunk.type === 'text-delta') this.text += chunk.text
    else if (chunk.type === 'usage') this.usage = chunk.usage
    else if (chunk.type === 'tool-call-delta' || chunk.block?.type === 'tool-call') {
      const { name = chunk.name ?? chunk.block?.name, json = '' } = this.calls.get(chunk.index) ?? {}
      this.calls.set(chunk.index, { name, json: json + (chunk.argumentsDelta ?? '') })
    } else if (chunk.block?.type === 'text') this.text ||= chunk.block.text
    this.characters += (chunk.text ?? chunk.argumentsDelta ?? '').length
  }

  /** @returns {Pick<Ask<'reply-flawed'>, 'flaw' | 'tool'> | undefined} */
  flawAt({ kind, failure }, tools) {
    const calls = [...this.calls.values()]
    if (this.isLoop) return { flaw: 'loop' }
    if (kind === 'max-tokens') return { flaw: 'output-limit', tool: calls.at(-1)?.name }
    if (failure && (failure.code !== 'MALFORMED_RESPONSE' || /stop reason/.test(failure.message))) return undefined
    const broken = calls.find(({ json }) => !isWhole(json))
    if (broken) return { flaw: 'broken-arguments', tool: broken.name }
    if (failure || calls.length > 0) return undefined
    const said = this.text.replace(THOUGHT, '')
    if (CALL_AS_TEXT.test(said.replace(CODE, '')) || isBareCall(said, tools)) return { flaw: 'call-as-text' }
    return said.trim() || this.characters === 0 ? undefined : { flaw: 'thought-alone' }
  }
}
