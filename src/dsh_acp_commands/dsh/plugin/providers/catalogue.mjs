// What this installation offers to every thread: models, presets, and where feedback goes.
import { emit } from '../link/link.mjs'
import { on, rows, service } from '../services.mjs'
import { providerFacts } from './facts.mjs'
import { filesOfRows, reloadProviders, webConfig } from './patches.mjs'

/** @import { AsyncMethod, Model, ModelFacts, Provider, ProviderFacts, Route } from '../link/types.js' */

let latest = Promise.resolve()
let due = false

/** Resolves once the catalogue as it is now is in the feed. */
export const catalogueSent = () => latest

/** @type {(route: Route) => Promise<ModelFacts>} */
export async function modelFacts({ provider, model }) {
  const info = await service('llm')
    .resolveModelInfo(provider, model)
    .catch(() => ({}))
  return {
    contextWindow: info.context?.contextWindow,
    maxTokens: info.defaultMaxTokens,
    modalities: info.inputModalities,
    reasoning: info.reasoning,
  }
}

/** @type {(provider: string, listed: any) => Promise<Model>} */
async function described(provider, { id, name, description }) {
  return { id, name, description, facts: await modelFacts({ provider, model: id }) }
}

/** @type {(provider: any, facts: ProviderFacts[]) => Promise<Provider>} */
async function withModels({ id: provider, name }, facts) {
  const listed = await service('llm')
    .listModels(provider)
    .catch(() => [])
  return {
    id: provider,
    name,
    isSignedIn: facts.find(({ id }) => id === provider)?.isSignedIn,
    models: await Promise.all(listed.map((model) => described(provider, model))),
  }
}

/** Unless it is known to be off, it counts as on: the user is then asked first. */
function uploadsFeedback(row) {
  const off = service('sessionTelemetry') ? service('sessionTelemetry').sharing === 'disabled' : row && !row.entry.fiber
  return !off
}

async function send() {
  due = false
  const facts = await providerFacts({ onlyOn: true })
  const providers = await Promise.all(
    service('llm')
      .listProviders()
      .map((provider) => withModels(provider, facts)),
  )
  const table = service('permissionPresets')
  const presets = table?.catalog().options.map((option) => ({ ...option, ...table.resolve(option.value) }))
  const telemetry = rows().find(({ id }) => id === 'session-telemetry-otel')
  emit(null, {
    type: 'catalogue',
    providers,
    presets,
    imageLimits: service('attachments')?.imageLimits,
    uploadsFeedback: uploadsFeedback(telemetry),
    feedbackUrl: telemetry?.config().exporter?.url,
  })
}

function resend() {
  if (!due) latest = latest.then(send).catch(console.error)
  due = true
}

export function watch() {
  on('llm/adapters-updated', resend)
  on('permission-presets/catalog-changed', resend)
  on('credentials/reference-updated', resend)
  on('credentials/record-updated', resend)
  resend()
}

/** @type {(config: any) => Route | undefined} */
function routeIn(config) {
  return config?.provider && config.model ? { provider: config.provider, model: config.model } : undefined
}

/**
 * As the user's files now have it.
 * @type {AsyncMethod<'survey'>}
 */
async function survey({ onlyOn }) {
  await reloadProviders()
  const [providers] = await Promise.all([providerFacts({ onlyOn }), catalogueSent()])
  const bridges = rows().filter(({ id }) => id === 'acp' || id === 'acp-commands')
  return {
    providers,
    rowRoutes: Object.fromEntries(bridges.map(({ id, config }) => [id, routeIn(config())])),
    rowFiles: filesOfRows(),
    dshDefault: service('agentDefaultModel')?.currentSelection(),
    webDefault: routeIn(webConfig('agent-default-model')),
  }
}

/** @type {AsyncMethod<'modelFacts'>} */
const factsOfRoute = ({ route }) => modelFacts(route)

export const methods = { survey, modelFacts: factsOfRoute }
