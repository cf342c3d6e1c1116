// Approvals and questions go out in the feed, behind the tool call that they are about.
import { ask } from '../link/link.mjs'
import { on } from '../services.mjs'
import { awaitUser } from '../thread/steps.mjs'
import { threads } from '../thread/threads.mjs'
import { paused } from './calls.mjs'

export function watch() {
  on('approval/request', async ({ agent, toolName, callId, reason, signal }, next) => {
    if (!threads.has(agent.id)) return next()
    return (await paused(() => ask(agent.id, 'approval', { toolName, callId, reason }, signal))) ?? 'cancelled'
  })

  on('user-questions/request', async ({ agent, questions, signal }, next) => {
    if (!threads.has(agent?.id)) return next()
    const answers = await ask(agent.id, 'questions', { questions }, signal)
    if (answers) return { answers }
    if (!signal?.aborted) awaitUser(threads.get(agent.id))
    const error = new Error('The user did not answer, and will reply in a message.')
    throw Object.assign(error, { name: 'UserQuestionError', code: 'ASK_CANCELLED' })
  })
}
