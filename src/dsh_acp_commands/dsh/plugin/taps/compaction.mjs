// Gives dsh's summary a focus, lets it compact in a window smaller than the tokens that it keeps free, and keeps it
// from asking at every step for a summary that fails.
import { refusal } from '../link/errors.mjs'
import { threads, threadServedBy } from '../live/threads.mjs'
import { insist, internalsOf, rows } from '../services.mjs'

/** @import { Method } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

// After the first failure in a row, the second, and any later one.
const STEPS_WITHOUT_A_TRY = [4, 16, 64]

let engine
let usersPolicies

export function tapCompaction() {
  if (!internalsOf('compaction')) return
  engine = insist('compaction', internalsOf('compaction'), [
    'summarize',
    'compactIfNeeded',
    'config.modelPolicies',
    'config.headroomTokens',
  ])
  usersPolicies = engine.config.modelPolicies
  const { summarize, compactIfNeeded } = engine
  engine.compactIfNeeded = async function (agent, trigger, signal) {
    const summaries = trigger === 'pressure' && threadServedBy(agent.session)?.summariesOf(agent.id)
    if (summaries && summaries.stepsToSkip-- > 0) return null
    try {
      const result = await compactIfNeeded.call(this, agent, trigger, signal)
      if (summaries && result) summaries.failures = 0
      return result
    } catch (error) {
      if (summaries && !signal?.aborted)
        summaries.stepsToSkip = STEPS_WITHOUT_A_TRY[summaries.failures++] ?? STEPS_WITHOUT_A_TRY.at(-1)
      throw error
    }
  }
  engine.summarize = function (input, agent, signal) {
    const text = threads.get(agent.id)?.model.compactionFocus
    const focus = text ? [{ role: 'user', content: [{ type: 'text', text }] }] : []
    return summarize.call(this, { ...input, messages: [...input.messages, ...focus] }, agent, signal)
  }
}

/** @type {<Result>(thread: Thread, text: string, compact: () => Promise<Result>) => Promise<Result>} */
export async function withFocus({ model }, text, compact) {
  if (!engine) throw refusal('Lacking', 'compaction.summarize')
  model.compactionFocus = text
  return compact().finally(() => (model.compactionFocus = undefined))
}

export function usualHeadroom() {
  const row = rows().find(({ id }) => id === 'compaction-basic')
  return row?.config().headroomTokens === undefined ? engine?.config.headroomTokens : undefined
}

/** @type {Method<'fitCompaction'>} */
export function fitCompaction({ route: { provider, model }, headroomTokens, maxTokens }) {
  const isForIt = (policy) => policy.provider === provider && policy.model === model
  if (usersPolicies.some(isForIt)) return
  const others = engine.config.modelPolicies.filter((policy) => !isForIt(policy))
  engine.config = { ...engine.config, modelPolicies: [...others, { provider, model, headroomTokens, maxTokens }] }
}
