// What a whole thread has cost, with its subagents. The logs are the only record, so a reopened thread adds them up.
import { attempt } from '../link/errors.mjs'
import { threadOf, threadServedBy } from '../live/threads.mjs'
import { chargeIn, tokensIn } from '../log/charges.mjs'
import { readLog } from '../log/history.mjs'
import { appendRecord } from '../log/records.mjs'
import { priceOf, pricesDate } from '../providers/prices.mjs'
import { onLogged, service } from '../services.mjs'

/** @import { AsyncMethod } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Logged, Session } from '../services.mjs' */

const CHARACTERS_A_TOKEN = 4

function count(/** @type {Thread} */ { spending }, /** @type {Logged} */ event) {
  const charge = chargeIn(event)
  if (!charge) return
  for (const figure of ['tokens', 'sent', 'cached', 'dollars']) spending[figure] += charge[figure] ?? 0
  spending.isAtPeakPrices ||= charge.isAtPeakPrices
  if (charge.dollars === undefined) spending.unpriced.add(charge.model)
}

async function countAll(/** @type {Thread} */ thread, /** @type {Logged[]} */ events, untilMs) {
  for (const event of events) if (event.time < untilMs) count(thread, event)
  for (const { data } of events.filter(({ type }) => type === 'subagent/catalog')) {
    // A subagent of another program keeps no log here.
    const log = await readLog(data.childId).catch(() => undefined)
    if (log) await countAll(thread, log.events.slice(log.inherited), untilMs)
  }
}

/** Opening does not wait for the subagents' logs. */
export function recallSpending(/** @type {Thread} */ thread, /** @type {Logged[]} */ events) {
  thread.spending.recalled = countAll(thread, events, Date.now())
}

/** For a request whose server gave no count. It is taken to have met the cache as often as the thread's others did. */
export function estimatedUsage(/** @type {Thread} */ { spending }, /** @type {Session} */ session, characters) {
  const sent = attempt(() => service('tokenMeter').measure(session).totalTokens) ?? 0
  const cacheReadTokens = Math.round((sent * spending.cached) / (spending.sent || 1))
  const outputTokens = Math.ceil(characters / CHARACTERS_A_TOKEN)
  return { inputTokens: sent - cacheReadTokens, cacheReadTokens, outputTokens }
}

/** For a request that dsh's own events leave out. The session may have closed since. */
export function recordSpent(/** @type {Session} */ session, { provider, model, usage }) {
  if (tokensIn(usage) > 0) attempt(() => appendRecord(session, 'spent', { provider, model, usage }))
}

export function watch() {
  onLogged((session, event) => {
    const thread = threadServedBy(session)
    if (!thread) return
    count(thread, event)
    if (event.type !== 'compaction/summary' && event.type !== 'compaction/end') return
    // A summary that dsh throws away was paid for too.
    const refused = thread.summariesOf(session.id).unlogged.splice(0)
    if (event.type === 'compaction/end') for (const each of refused) queueMicrotask(() => recordSpent(session, each))
  })
}

/** @type {AsyncMethod<'cost'>} */
async function cost({ threadId }) {
  const { spending, model } = threadOf(threadId)
  await spending.recalled
  const { recalled, unpriced, ...figures } = spending
  const isModelPriced = Boolean(priceOf(model.picked))
  return { ...figures, unpriced: [...unpriced], pricesDate: pricesDate(), isModelPriced }
}

export const methods = { cost }
