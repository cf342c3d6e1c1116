// The one gate for what the model reads of a tool's result.
import { textOf } from '../log/messages.mjs'
import { on } from '../services.mjs'
import { callOf } from './calls.mjs'

export function watch() {
  on('tools/post-execute', async (execution, result, next) => {
    const [decision, call] = [await next(), callOf(execution)]
    // Of a command that was stopped, dsh says only that.
    if (!call?.printed || !call.signal.aborted || !result.isError || decision.kind !== 'accept') return decision
    return { ...decision, content: [{ type: 'text', text: `${call.printed.trimEnd()}\n${textOf(result.content)}` }] }
  })
}
