// The one gate for what the model reads of a tool's result. In order: terminal codes are resolved, secrets withheld,
// and the text made well formed. A colour code can split a key, which must be whole again before it is looked for.
import { resolve } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { ask } from '../link/link.mjs'
import { atMost } from '../link/waiting.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { NOTICE, textMessage, textOf } from '../log/messages.mjs'
import { on } from '../services.mjs'
import { mapText, withheld } from '../thread/secrets.mjs'
import { callOf, unlessStopped } from './calls.mjs'
import { asShown } from './terminal.mjs'

/** @import { ResultAnswer } from '../link/types.js' */
/** @import { Call, Thread } from '../live/threads.mjs' */

const PRINTS_FOR_A_TERMINAL = /^(bash|pwsh|job_output|terminal_\w+)$/
const QUOTES_ONE_FILE = /^(read|write|edit|str_replace_editor)$/
const JUDGED_CHARACTERS = 16_000
const AFTER_STOP_MS = 1000
const NOT_CHECKED = 'The editor could not check this result for secrets, so it is withheld.'

/** The call itself may have changed what is secret. Returns nothing if that is not known. */
async function answerOn(/** @type {Call} */ { thread, name, folder = '', input, path, level, ruling, signal }, content) {
  if (ruling?.quotesNothing) return {}
  const command = typeof input?.command === 'string' ? input.command.slice(0, 10_000) : undefined
  const ranAt = name === 'job_output' ? thread.levelOfJob.get(input?.job_id) : level
  const isConfined = PRINTS_FOR_A_TERMINAL.test(name) && ranAt && ranAt !== 'danger-full-access'
  const output = isConfined ? stripVTControlCharacters(textOf(content).slice(-JUDGED_CHARACTERS)) : undefined
  const asking = ask(thread.id, 'result-ready', { folder, command, path, output, level: ranAt })
  return (await unlessStopped(asking, signal)) ?? (await atMost(AFTER_STOP_MS, asking))
}

/** dsh reads the exit code back from the last line. */
const withNote = (text, note) =>
  text.replace(/\n?(\n\[(?:exit code|killed by signal): [^\]]*\])?$/, (_, ending = '') => `\n[sandbox: ${note}]${ending}`)

/** @type {(thread: Thread, tool: string, call: Call | undefined, text: string, advice: Set<string>) => string} */
function cleaned(thread, tool, call, text, advice) {
  if (PRINTS_FOR_A_TERMINAL.test(tool)) return asShown(text, (each) => withheld(thread, each, advice))
  if (tool !== 'grep') return withheld(thread, text, advice, QUOTES_ONE_FILE.test(tool) ? call?.path : '')
  // Each paragraph has the matches of the file that its first line names.
  const fileOf = (paragraph) => resolve(call?.folder ?? '', paragraph.split('\n', 1)[0])
  if (!thread.secrets.some(({ readableIn }) => readableIn?.length)) return withheld(thread, text, advice)
  return text.replace(/[^]+?(\n\n|$)/g, (paragraph) => withheld(thread, paragraph, advice, fileOf(paragraph)))
}

export function watch() {
  on('tools/post-execute', async (execution, result, next) => {
    const [decision, thread, call] = [await next(), threadServedBy(execution.agent?.session), callOf(execution)]
    if (!thread || 'value' in decision) return decision
    const field = decision.kind === 'block' ? 'feedback' : 'content'
    let content = decision[field] ?? result.content
    /** @type {ResultAnswer | undefined} */
    const answer = call ? await answerOn(call, content) : {}
    if (!answer) return { ...decision, [field]: [{ type: 'text', text: NOT_CHECKED }] }
    if (answer.note) content = mapText(content, (text) => withNote(text, answer.note))
    // Of a command that was stopped, dsh says only that.
    if (call?.printed && result.isError)
      content = [{ type: 'text', text: `${call.printed.trimEnd()}\n${textOf(content)}` }]
    const advice = new Set()
    content = mapText(content, (text) => cleaned(thread, execution.name, call, text, advice))
    const told = advice.size > 0 ? [textMessage(NOTICE, ...advice)] : []
    return { ...decision, [field]: content, additionalContexts: [...(decision.additionalContexts ?? []), ...told] }
  })
}
