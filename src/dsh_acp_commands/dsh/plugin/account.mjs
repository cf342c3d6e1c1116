// The DeepSeek key, and the checks that `doctor` makes without a thread.
import { describe } from './link.mjs'
import { defaultRoute } from './routes.mjs'
import { service } from './services.mjs'

const DEEPSEEK = 'deepseek-official'

/** A profile may keep the key under another name. */
function keyName() {
  const route = service('llm').listConfigurableProviders().find(({ provider }) => provider === DEEPSEEK)
  const section = service('settings')?.describe().find(({ ns }) => ns === route?.settingsNs)
  return route?.settingsPath.reduce((value, key) => value?.[key], section?.value)?.apiKeyEnv ?? 'DEEPSEEK_API_KEY'
}

async function key({ route }) {
  const name = keyName()
  const { configured, source } = await service('credentials').describe(name)
  const { provider } = await defaultRoute(route)
  return { name, source: configured ? source : undefined, needed: provider === DEEPSEEK }
}

async function storeKey({ secret }) {
  await (secret ? service('credentials').set(keyName(), secret) : service('credentials').unset(keyName()))
}

/** Why shell commands cannot be confined here, or nothing. */
async function sandboxFault() {
  try {
    await service('sandbox').confine([process.execPath], { mode: 'read-only', workspaceRoot: process.cwd() })
  } catch (error) {
    return describe(error)
  }
}

const commandNames = () => service('commands').list().map(({ name }) => name)

export const methods = { key, storeKey, sandboxFault, commandNames }
