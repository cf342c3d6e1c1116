// What dsh knows of each provider: where it is, and whether it is signed in.
import { attempt } from '../link/errors.mjs'
import { keepSecret } from '../link/text.mjs'
import { rows, service } from '../services.mjs'

/** @import { AsyncMethod, ProviderFacts } from '../link/types.js' */

const DEEPSEEK = 'deepseek-official'
const ACCOUNT = 'deepseek-account'
// These also find credentials where we cannot look, such as a cloud's own files.
const AMBIENT = ['amazon-bedrock', 'google-vertex']

// From the row itself. dsh's settings service reads the patch files again, and fails while one is half edited.
const configOf = (id) =>
  attempt(() =>
    rows()
      .find((row) => row.id === id)
      .config(),
  )
const settingsOf = ({ settingsPath }, config) => settingsPath.reduce((value, key) => value?.[key], config)

/** Without whatever could hold a token. */
function addressIn(listed, settings) {
  const deepseek =
    [DEEPSEEK, ACCOUNT].includes(listed.provider) && (process.env.DEEPSEEK_BASE_URL || 'https://api.deepseek.com')
  const url = attempt(() => new URL(settings?.baseURL || deepseek || listed.defaultBaseURL))
  return url && `${url.origin}${url.pathname}`.replace(/\/$/, '')
}

const listingOf = (provider) =>
  service('llm')
    .listConfigurableProviders()
    .find((each) => each.provider === provider)

export function addressOf(provider) {
  const listed = listingOf(provider)
  return listed && addressIn(listed, settingsOf(listed, configOf(listed.settingsNs)))
}

export function hasOwnRetryPolicy(provider) {
  const listed = listingOf(provider)
  return Boolean(listed && settingsOf(listed, configOf(listed.settingsNs))?.retryPolicy)
}

async function sourceOf(name) {
  const found = await service('credentials')?.resolve(name)
  keepSecret(found?.value)
  return found?.source
}

/** @type {(listed: any, config: any, records: any[]) => Promise<ProviderFacts>} */
async function described(listed, config, records) {
  const { provider: id, displayName: name, declared, nativeAuth } = listed
  const settings = settingsOf(listed, config)
  const isOn = service('llm')
    .listProviders()
    .some((each) => each.id === id)
  const ownKeyName = settings?.apiKeyEnv ?? (id === DEEPSEEK ? 'DEEPSEEK_API_KEY' : undefined)
  const keyNames = ownKeyName ? [ownKeyName] : (nativeAuth?.env ?? [])
  const sources = await Promise.all(keyNames.map(sourceOf))
  const headers = Object.values(settings?.headers ?? {})
  headers.forEach(keepSecret)
  const record = records.find(({ key }) =>
    id === ACCOUNT ? key === `${ACCOUNT}-platform/default` : !ownKeyName && key.endsWith(`/${id}`),
  )
  if (record) keepSecret((await service('credentials').readRecord(record.key))?.payload?.token)
  const needsNoKey = !ownKeyName && (headers.length > 0 || AMBIENT.includes(id))
  return {
    id,
    name,
    isOn,
    keyNames,
    vendorKeyNames: nativeAuth?.env,
    isBuiltIn: !declared,
    address: addressIn(listed, settings),
    keySources: Object.fromEntries(keyNames.map((keyName, index) => [keyName, sources[index]])),
    isSignedIn: Boolean(record) || sources.some(Boolean) || needsNoKey,
    api: settings?.api,
    settingNames: [
      ...Object.keys(settings ?? {}),
      ...Object.keys(settings?.compat ?? {}).map((key) => `compat.${key}`),
    ],
    models: settings?.models?.map?.((model) => ({ ...model, id: String(model?.id) })),
  }
}

/**
 * A provider that a plugin adds may have no settings, and then sees to its own sign-in.
 * @type {(listed: any) => ProviderFacts}
 */
function ofPlugin({ id, name }) {
  return { id, name, isOn: true, isBuiltIn: true, isSignedIn: true }
}

/** @type {(which: { onlyOn: boolean }) => Promise<ProviderFacts[]>} */
export async function providerFacts({ onlyOn }) {
  const records = (await service('credentials')?.listRecords()) ?? []
  const [on, configurable] = [service('llm').listProviders(), service('llm').listConfigurableProviders()]
  const wanted = configurable.filter(({ provider }) => !onlyOn || on.some(({ id }) => id === provider))
  const others = on.filter(({ id }) => configurable.every(({ provider }) => provider !== id))
  const configs = new Map([...new Set(wanted.map(({ settingsNs }) => settingsNs))].map((id) => [id, configOf(id)]))
  const facts = await Promise.all(wanted.map((listed) => described(listed, configs.get(listed.settingsNs), records)))
  return [...facts, ...others.map(ofPlugin)]
}

/** @type {AsyncMethod<'storeKey'>} */
async function storeKey({ name, secret }) {
  await (secret ? service('credentials').set(name, secret) : service('credentials').unset(name))
}

export const methods = { storeKey }
