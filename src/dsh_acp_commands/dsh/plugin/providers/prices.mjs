// List prices, from the catalogue that dsh ships. We keep no table.
import { attempt } from '../link/errors.mjs'
import { service } from '../services.mjs'

const CATALOGUE = '@earendil-works/pi-ai/providers/all'
const LISTED_AS = { 'deepseek-official': 'deepseek', 'deepseek-account': 'deepseek' }

let catalogue
const modelsByProvider = new Map()

/** Without the catalogue no model has a price, and a budget in money says so. */
export async function loadPrices() {
  catalogue = await service('loader').import(CATALOGUE).catch(console.error)
}

export const pricesDate = () =>
  attempt(() => new Date(catalogue.getBuiltinModelDataGeneratedAt()).toISOString().slice(0, 10))

/** The catalogue has DeepSeek's prices for its busy hours. At other times it charges half. */
export const hasPeakPrices = ({ provider }) => (LISTED_AS[provider] ?? provider) === 'deepseek'

/** In US dollars a million tokens. The catalogue has zeros where it does not know. */
export function priceOf({ provider, model }) {
  if (!modelsByProvider.has(provider))
    modelsByProvider.set(
      provider,
      attempt(() => catalogue.getBuiltinModels(LISTED_AS[provider] ?? provider)),
    )
  const price = modelsByProvider.get(provider)?.find(({ id }) => id === model)?.cost
  return price?.input > 0 || price?.output > 0 ? price : undefined
}

/** What one request cost, or nothing if its model has no price. */
export function dollarsFor(route, { inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, outputTokens = 0 }) {
  const price = priceOf(route)
  if (!price) return undefined
  const sent = inputTokens + cacheReadTokens + cacheWriteTokens
  const rates = price.tiers?.findLast(({ inputTokensAbove }) => sent > inputTokensAbove) ?? price
  const cached =
    cacheReadTokens * (rates.cacheRead || rates.input) + cacheWriteTokens * (rates.cacheWrite || rates.input)
  return (inputTokens * rates.input + cached + outputTokens * rates.output) / 1e6
}
