// Lets the Python side decide what follows a flawed reply or a failed request, and counts what dsh would not.
//
// A flawed reply that is to be tried again is turned into a failure. dsh then runs none of its calls and leaves it out
// of the history, so no tool runs twice. The failure comes back through `agent/request-error`, which repeats the request.
import { ask } from '../link/link.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { tokensIn } from '../log/charges.mjs'
import { NOTICE, textMessage } from '../log/messages.mjs'
import { hasOwnRetryPolicy } from '../providers/facts.mjs'
import { on, onLogged, service } from '../services.mjs'
import { runOf } from '../thread/goal.mjs'
import { keepForNextStep } from '../thread/notices.mjs'
import { estimatedUsage, recordSpent } from '../thread/spending.mjs'
import { Reply } from './flaws.mjs'

/** @import { Thread } from '../live/threads.mjs' */
/** @import { Session } from '../services.mjs' */

const TRY_AGAIN = 'FLAWED_REPLY'
const BROKEN = 'BROKEN_CALL'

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
async function judged(/** @type {Thread} */ thread, session, /** @type {Reply} */ reply, finish, signal) {
  const found = reply.flawAt(finish.reason)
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
  return found.flaw === 'broken-arguments' ? failing(BROKEN, `its call of ${found.tool} has broken arguments`) : finish
}

async function* watched(/** @type {Thread} */ thread, session, { provider, model, purpose, signal }, chunks) {
  const reply = new Reply()
  let isLogged = false
  try {
    for await (let chunk of chunks) {
      reply.follow(chunk)
      if (chunk.type === 'finish' && !purpose) {
        chunk = await judged(thread, session, reply, chunk, signal)
        isLogged = !chunk.reason.failure && !signal?.aborted && tokensIn(reply.usage) > 0
      }
      yield wellFormed(chunk)
    }
  } finally {
    const isUncounted = !purpose && reply.characters > 0 && tokensIn(reply.usage) === 0
    const spent = {
      provider,
      model,
      usage: isUncounted ? estimatedUsage(thread, session, reply.characters) : reply.usage,
    }
    if (purpose === 'compaction') thread.summariesOf(session.id).unlogged.push(spent)
    else if (!isLogged) recordSpent(session, spent)
  }
}

async function afterFailure({ agent: { session }, provider, failure, signal }, next) {
  const thread = threadServedBy(session)
  if (!thread) return next()
  if (failure.code === BROKEN) return undefined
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
    if (!answer?.triesAgain) return undefined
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
  on('llm/stream', (request, next) => {
    const session = request.sessionId && service('sessions').get(request.sessionId)
    const thread = session && threadServedBy(session)
    return thread ? watched(thread, session, request, next()) : next()
  })
  on('agent/request-error', afterFailure, { prepend: true })
}
