// Finds the model requests in a log, each with its tokens and its cost.
import { dollarsFor, hasPeakPrices } from '../providers/prices.mjs'
import { recordIn } from './records.mjs'

/** @import { Logged } from '../services.mjs' */

/** @typedef {{ model: string, tokens: number, sent: number, cached: number, dollars?: number, isAtPeakPrices: boolean }} Charge */

export const tokensIn = ({ inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, outputTokens = 0 } = {}) =>
  inputTokens + cacheReadTokens + cacheWriteTokens + outputTokens

/**
 * dsh logs the tokens of a reply and of a summary. A `spent` record has those of any other request.
 * @type {(event: Logged) => Charge | undefined}
 */
export function chargeIn(event) {
  const { type, data } = event
  const isOwnRoute = type === 'compaction/summary' || recordIn(event, 'spent')
  const route = type === 'assistant/message' ? data.message.source : isOwnRoute && data
  const tokens = route && tokensIn(data.usage)
  if (!tokens) return undefined
  const { cacheReadTokens: cached = 0, outputTokens = 0 } = data.usage
  const [dollars, isAtPeakPrices] = [dollarsFor(route, data.usage), hasPeakPrices(route)]
  return { model: route.model, tokens, sent: tokens - outputTokens, cached, dollars, isAtPeakPrices }
}
