// Which provider and model a thread uses, and which it could use.

// The stock row ships with this model, which the catalogue lacks. Only another value is the user's choice.
const SHIPPED = { provider: 'deepseek-official', model: 'deepseek-v4-flash' }

async function profileRoute({ ctx, load }) {
  const { interpolate } = await load('cordis-plugin-loader')
  for (const id of ['acp-commands', 'acp']) {
    const row = [...ctx.loader.entries()].find((entry) => entry.options.id === id)
    const { provider, model } = interpolate(row?.ctx, row?.options.config ?? {})
    const chosen = id === 'acp-commands' || provider !== SHIPPED.provider || model !== SHIPPED.model
    if (provider && model && chosen) return { provider, model }
  }
}

/** The command line wins over the profile's bridge row, and that over dsh's default model. */
export async function defaultRoute(dsh, { provider, model }) {
  const base = (await profileRoute(dsh)) ?? dsh.ctx.get('agentDefaultModel')?.currentSelection() ?? SHIPPED
  if (model) return { provider: provider ?? base.provider, model }
  if (!provider || provider === base.provider) return base
  const [first] = await dsh.ctx.get('llm').listModels(provider)
  return { provider, model: first?.id ?? base.model }
}

/** The route last picked or last used, whichever the log has later. */
export function loggedRoute(session) {
  const last = session.snapshotEvents().findLast(({ type }) => type === 'model/selection' || type === 'request/header')
  if (last?.type !== 'request/header') return last?.data
  const { config, adapterDefaults } = session.requestHeader()
  const { provider, model, reasoningEffort } = config
  return { provider, model, ...(reasoningEffort && !adapterDefaults?.reasoningEffort && { reasoningEffort }) }
}

export function catalogue(llm) {
  const withModels = async ({ id, name }) => ({ id, name, models: await llm.listModels(id).catch(() => []) })
  return Promise.all(llm.listProviders().map(withModels))
}
