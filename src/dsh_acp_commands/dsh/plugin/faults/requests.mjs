// Lets the Python side decide what follows a flawed reply or a failed request, and counts what dsh would not.
//
// A flawed reply that is to be tried again is turned into a failure. dsh then runs none of its calls and leaves it out
// of the history, so no tool runs twice. The failure comes back through `agent/request-error`, which repeats the request.
import { ask } from '../link/link.mjs'
import { onStream } from '../live/streams.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { tokensIn } from '../log/charges.mjs'
import { NOTICE, textMessage } from '../log/messages.mjs'
import { hasOwnRetryPolicy } from '../providers/facts.mjs'
import { on, onLogged, service } from '../services.mjs'
import { runOf } from '../thread/goal.mjs'
import { keepForNextStep } from '../thread/notices.mjs'
import { estimatedUsage, recordSpent } from '../thread/spending.mjs'
import { Reply } from './flaws.mjs'

/** @import { Follower, Stream } from '../live/streams.mjs' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Session } from '../services.mjs' */

const TRY_AGAIN = 'FLAWED_REPLY'
const GIVEN_UP = 'UNUSABLE_REPLY'

const failing = (code, message) => ({ type: 'finish', reason: { kind: 'error', failure: { code, message } } })

const tell = (/** @type {Session} */ session, text) =>
  session.append('user/message', textMessage(NOTICE, text), { surfaceOp: 'append' })

/** Half an emoji in the history can make a provider refuse every later request. */
const wellFormed = (chunk) =>
  chunk.block?.text?.isWellFormed() === false
    ? { ...chunk, block: { ...chunk.block, text: chunk.block.text.toWellFormed() } }
    : chunk

const about = (/** @type {Thread} */ thread, { id }) => ({
  agent: id,
  step: thread.stepOf.get(id) ?? 0,
  run: runOf(thread, id),
})

/** Returns the chunk that ends the reply. */
async function judged(/** @type {Thread} */ thread, session, /** @type {Reply} */ reply, finish, { signal, tools }) {
  const found = reply.flawAt(finish.reason, tools ?? [])
  if (!found) return finish
  const answer = await ask(thread.id, 'reply-flawed', { ...about(thread, session), ...found }, signal)
  const { triesAgain, notice } = answer ?? {}
  if (triesAgain && found.flaw === 'output-limit' && !found.tool && reply.text.trim()) {
    // What was written is kept. dsh would end a goal at the limit.
    service('agents').get(session.id).steer(textMessage(NOTICE, notice))
    return { ...finish, reason: { kind: 'stop' } }
  }
  if (triesAgain) return failing(TRY_AGAIN, notice)
  if (notice && session.id === thread.id) keepForNextStep(thread, { kind: NOTICE, text: notice })
  if (found.flaw === 'loop') return failing(GIVEN_UP, 'its reply only repeats itself')
  if (found.flaw === 'broken-arguments') return failing(GIVEN_UP, `its call of ${found.tool} has broken arguments`)
  return finish
}

/** @type {(stream: Stream) => Follower} */
function followerOf({ thread, session, request: { provider, model, purpose, signal, tools }, isReply }) {
  const reply = new Reply()
  let isLogged = false
  return {
    follow(chunk) {
      reply.follow(chunk)
      return isReply && reply.isLoop
    },
    async mend(chunk) {
      if (chunk.type !== 'finish' || !isReply) return wellFormed(chunk)
      const finish = await judged(thread, session, reply, chunk, { signal, tools })
      isLogged = !finish.reason.failure && !signal?.aborted && tokensIn(reply.usage) > 0
      return finish
    },
    end() {
      const isUncounted = isReply && reply.characters > 0 && tokensIn(reply.usage) === 0
      const usage = isUncounted ? estimatedUsage(thread, session, reply.characters) : reply.usage
      if (purpose === 'compaction') thread.summariesOf(session.id).unlogged.push({ provider, model, usage })
      else if (!isLogged) recordSpent(session, { provider, model, usage })
    },
  }
}

async function afterFailure({ agent: { session }, provider, failure, signal }, next) {
  const thread = threadServedBy(session)
  if (!thread) return next()
  if (failure.code === GIVEN_UP) return undefined
  let notice = failure.message
  if (failure.code !== TRY_AGAIN) {
    const action = await next()
    if (action || signal.aborted) return action
    const facts = {
      failure,
      retryAfterSeconds: failure.providerRetryAfterMs && failure.providerRetryAfterMs / 1000,
      hasOwnPolicy: hasOwnRetryPolicy(provider),
    }
    const answer = await ask(thread.id, 'request-failed', { ...about(thread, session), ...facts }, signal)
    if (!answer?.triesAgain) {
      if (answer?.notice && session.id === thread.id) keepForNextStep(thread, { kind: NOTICE, text: answer.notice })
      return undefined
    }
    notice = answer.notice
  }
  if (notice && !signal.aborted) tell(session, notice)
  return { kind: 'retry' }
}

export function watch() {
  onLogged((session, { type }) => {
    const steps = type === 'step/start' && threadServedBy(session)?.stepOf
    if (steps) steps.set(session.id, (steps.get(session.id) ?? 0) + 1)
  })
  onStream(followerOf)
  on('agent/request-error', afterFailure, { prepend: true })
}
