// Which provider and model a thread uses.
import { modelsOf } from './catalogue.mjs'
import { webConfig } from './patches.mjs'
import { ACCOUNT, DEEPSEEK, providerFacts } from './facts.mjs'
import { modules, rows, service } from '../services.mjs'

// The stock row ships with this model, which the catalogue lacks. Only another value is the user's choice.
const SHIPPED = { provider: DEEPSEEK, model: 'deepseek-v4-flash' }

function profileRoute() {
  for (const id of ['acp-commands', 'acp']) {
    const { provider, model } =
      rows()
        .find((row) => row.id === id)
        ?.config() ?? {}
    const chosen = id === 'acp-commands' || provider !== SHIPPED.provider || model !== SHIPPED.model
    if (provider && model && chosen) return { provider, model }
  }
}

/** For a user with no DeepSeek key: what they chose in `dsh web`, their account, or else any provider that is signed in. */
async function workingRoute(facts, model) {
  const ready = facts.filter(({ isSignedIn }) => isSignedIn).map(({ id }) => id)
  const web = webConfig('agent-default-model')
  if (!model && ready.includes(web?.provider) && web.model) return { provider: web.provider, model: web.model }
  for (const provider of ready.sort((one, other) => Number(other === ACCOUNT) - Number(one === ACCOUNT))) {
    const found = (await modelsOf(provider)).find(({ id }) => !model || id === model)
    if (found) return { provider, model: found.id }
  }
}

/** The command line wins over the profile's bridge row, and that over dsh's default model. */
export async function defaultRoute({ provider, model }) {
  const base = profileRoute() ?? service('agentDefaultModel')?.currentSelection() ?? SHIPPED
  const facts = await providerFacts({ onlyOn: true })
  if (!provider && base.provider === DEEPSEEK && !facts.find(({ id }) => id === DEEPSEEK)?.isSignedIn) {
    const working = await workingRoute(facts, model)
    if (working) return working
  }
  if (model) return { provider: provider ?? base.provider, model }
  if (!provider || provider === base.provider) return base
  const [first] = await modelsOf(provider)
  return { provider, model: first?.id ?? facts.find(({ id }) => id === provider)?.modelIds?.[0] ?? base.model }
}

/**
 * The route last picked or last used, whichever the log has later.
 * @param {import('../services.mjs').Logged[]} events
 */
export function loggedRoute(events) {
  const last = events.findLast(({ type }) => type === 'model/selection' || type === 'request/header')
  if (last?.type !== 'request/header') return last?.data
  const { config, adapterDefaults } = modules['dsh-session'].foldRequestHeader(events)
  const { provider, model, reasoningEffort } = config
  return { provider, model, ...(reasoningEffort && !adapterDefaults?.reasoningEffort && { reasoningEffort }) }
}
