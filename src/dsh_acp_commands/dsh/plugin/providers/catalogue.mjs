// What this installation offers to every thread: models, presets, and where feedback goes.
import { emit } from '../link/link.mjs'
import { providerFacts } from './facts.mjs'
import { on, rows, service } from '../services.mjs'

let latest = Promise.resolve()
let due = false

/** Resolves once the catalogue as it is now is in the feed. */
export const catalogueSent = () => latest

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

export const modelsOf = (provider) =>
  service('llm')
    .listModels(provider)
    .catch(() => [])

async function withModels({ id: provider, name }, facts) {
  const listed = await modelsOf(provider)
  const described = async ({ id, name, description }) => ({
    id,
    name,
    description,
    facts: await modelFacts({ provider, model: id }),
  })
  return {
    id: provider,
    name,
    isSignedIn: facts.find(({ id }) => id === provider)?.isSignedIn,
    models: await Promise.all(listed.map(described)),
  }
}

/** Unless it is known to be off, it counts as on: the user is then asked first. */
function telemetry() {
  const row = rows().find(({ id }) => id === 'session-telemetry-otel')
  const off = service('sessionTelemetry') ? service('sessionTelemetry').sharing === 'disabled' : row && !row.entry.fiber
  return { uploadsFeedback: !off, feedbackUrl: row?.config().exporter?.url }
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
  emit(null, {
    type: 'catalogue',
    providers,
    presets,
    imageLimits: service('attachments')?.imageLimits,
    ...telemetry(),
  })
}

function resend() {
  if (!due) latest = latest.then(send).catch(console.error)
  due = true
}

export function watchCatalogue() {
  on('llm/adapters-updated', resend)
  on('permission-presets/catalog-changed', resend)
  on('credentials/reference-updated', resend)
  on('credentials/record-updated', resend)
  resend()
}
