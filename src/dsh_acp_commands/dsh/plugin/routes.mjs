// Which provider and model a thread uses.
import { modules, rows, service } from './services.mjs'

// The stock row ships with this model, which the catalogue lacks. Only another value is the user's choice.
const SHIPPED = { provider: 'deepseek-official', model: 'deepseek-v4-flash' }

function profileRoute() {
  for (const id of ['acp-commands', 'acp']) {
    const { provider, model } = rows().find((row) => row.id === id)?.config() ?? {}
    const chosen = id === 'acp-commands' || provider !== SHIPPED.provider || model !== SHIPPED.model
    if (provider && model && chosen) return { provider, model }
  }
}

/** The command line wins over the profile's bridge row, and that over dsh's default model. */
export async function defaultRoute({ provider, model }) {
  const base = profileRoute() ?? service('agentDefaultModel')?.currentSelection() ?? SHIPPED
  if (model) return { provider: provider ?? base.provider, model }
  if (!provider || provider === base.provider) return base
  const [first] = await service('llm').listModels(provider)
  return { provider, model: first?.id ?? base.model }
}

/**
 * The route last picked or last used, whichever the log has later.
 * @param {import('./services.mjs').Logged[]} events
 */
export function loggedRoute(events) {
  const last = events.findLast(({ type }) => type === 'model/selection' || type === 'request/header')
  if (last?.type !== 'request/header') return last?.data
  const { config, adapterDefaults } = modules['dsh-session'].foldRequestHeader(events)
  const { provider, model, reasoningEffort } = config
  return { provider, model, ...(reasoningEffort && !adapterDefaults?.reasoningEffort && { reasoningEffort }) }
}
