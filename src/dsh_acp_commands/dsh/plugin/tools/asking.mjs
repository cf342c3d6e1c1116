// Approvals and questions go out in the feed, behind the tool call that they are about.
import { paused } from './calls.mjs'
import { ask } from '../link/link.mjs'
import { on, service } from '../services.mjs'
import { threads } from '../thread/threads.mjs'

export function watch() {
  on('approval/request', async ({ agent, toolName, callId, reason, signal }, next) => {
    if (!threads.has(agent.id)) return next()
    return (await paused(() => ask(agent.id, { type: 'approval', toolName, callId, reason }, signal))) ?? 'cancelled'
  })

  on('user-questions/request', async ({ agent, questions, signal }, next) => {
    if (!threads.has(agent?.id)) return next()
    const answers = await ask(agent.id, { type: 'questions', questions }, signal)
    if (answers) return { answers }
    if (!signal?.aborted) {
      // The user wants to type, so neither the turn nor a goal may go on.
      threads.get(agent.id).awaitsUser = true
      if (service('goals')?.get(agent)?.activation === 'armed') service('goals').disarm(agent)
    }
    const error = new Error('The user did not answer, and will reply in a message.')
    throw Object.assign(error, { name: 'UserQuestionError', code: 'ASK_CANCELLED' })
  })
}
