// Approvals and questions go out in the feed, behind the tool call that they are about.
import { ask } from '../link/link.mjs'
import { threads } from '../live/threads.mjs'
import { AWAITS_USER } from '../log/messages.mjs'
import { on } from '../services.mjs'
import { awaitUser } from '../thread/goal.mjs'
import { paused } from './calls.mjs'
import { takeEscalation } from './ruling.mjs'

export function watch() {
  on('approval/request', async (request, next) => {
    const { agent, toolName, callId, reason, signal } = request
    if (!threads.has(agent.id)) return next()
    const asking = () => ask(agent.id, 'approval', { toolName, callId, reason }, signal)
    return takeEscalation(request) ?? (await paused(asking)) ?? 'cancelled'
  })

  on('user-questions/request', async ({ agent, questions, signal }, next) => {
    if (!threads.has(agent?.id)) return next()
    const { answers, instead } = (await ask(agent.id, 'questions', { questions }, signal)) ?? {}
    if (answers) return { answers }
    if (!signal?.aborted && !instead) awaitUser(threads.get(agent.id))
    const error = new Error(signal?.aborted ? 'The user stopped the work.' : (instead ?? AWAITS_USER))
    throw Object.assign(error, { name: 'UserQuestionError', code: 'ASK_CANCELLED' })
  })
}
