// The one gate for what the model reads of a tool's result. In order: terminal codes are resolved, secrets withheld,
// and the text made well formed. A colour code can split a key, which must be whole again before it is looked for.
import { resolve } from 'node:path'
import { ask } from '../link/link.mjs'
import { atMost } from '../link/waiting.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { NOTICE, textMessage, textOf } from '../log/messages.mjs'
import { on } from '../services.mjs'
import { mapText, withheld } from '../thread/secrets.mjs'
import { callOf, unlessStopped } from './calls.mjs'
import { asShown } from './terminal.mjs'

/** @import { Call, Thread } from '../live/threads.mjs' */

const PRINTS_FOR_A_TERMINAL = /^(bash|pwsh|job_output|terminal_\w+)$/
const QUOTES_ONE_FILE = /^(read|write|edit|str_replace_editor)$/
const AFTER_STOP_MS = 1000
const NOT_CHECKED = 'The editor could not check this result for secrets, so it is withheld.'

/** The call itself may have changed what is secret. */
async function areSecretsKnown(/** @type {Call} */ { thread, folder = '', input, path, ruling, signal }) {
  if (ruling?.quotesNothing) return true
  const command = typeof input?.command === 'string' ? input.command.slice(0, 10_000) : undefined
  const asking = ask(thread.id, 'result-ready', { folder, command, path })
  return (await unlessStopped(asking, signal)) ?? (await atMost(AFTER_STOP_MS, asking))
}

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
    if (call && !(await areSecretsKnown(call))) return { ...decision, [field]: [{ type: 'text', text: NOT_CHECKED }] }
    let content = decision[field] ?? result.content
    // Of a command that was stopped, dsh says only that.
    if (call?.printed && result.isError)
      content = [{ type: 'text', text: `${call.printed.trimEnd()}\n${textOf(content)}` }]
    const advice = new Set()
    content = mapText(content, (text) => cleaned(thread, execution.name, call, text, advice))
    const told = advice.size > 0 ? [textMessage(NOTICE, ...advice)] : []
    return { ...decision, [field]: content, additionalContexts: [...(decision.additionalContexts ?? []), ...told] }
  })
}
