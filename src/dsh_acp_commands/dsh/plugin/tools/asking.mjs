// Approvals and questions go out in the feed, behind the tool call that they are about.
import { ask } from '../link/link.mjs'
import { on } from '../services.mjs'
import { awaitUser } from '../thread/steps.mjs'
import { threads } from '../thread/threads.mjs'
import { currentCall, paused } from './calls.mjs'
import { isGranted, realFolder } from './ruling.mjs'

export const AWAITS_USER = 'The user did not answer, and will reply in a message.'

/** An answer holds for the folder that it was given for, and that can go while the user thinks. */
async function approval({ agent, toolName, callId, reason, signal }) {
  const input = currentCall.getStore()?.input
  const folder = realFolder(agent.session, input)
  const decision = await ask(agent.id, 'approval', { toolName, callId, reason, folder }, signal)
  const hasMoved = decision === 'allowed-once' && realFolder(agent.session, input) !== folder
  return hasMoved ? approval({ agent, toolName, callId, reason, signal }) : (decision ?? 'cancelled')
}

export function watch() {
  on('approval/request', async (request, next) => {
    if (!threads.has(request.agent.id)) return next()
    return isGranted(request) ? 'allowed-once' : paused(() => approval(request))
  })

  on('user-questions/request', async ({ agent, questions, signal }, next) => {
    if (!threads.has(agent?.id)) return next()
    const answers = await ask(agent.id, 'questions', { questions }, signal)
    if (answers) return { answers }
    if (!signal?.aborted) awaitUser(threads.get(agent.id))
    const error = new Error(signal?.aborted ? 'The user stopped the work.' : AWAITS_USER)
    throw Object.assign(error, { name: 'UserQuestionError', code: 'ASK_CANCELLED' })
  })
}
