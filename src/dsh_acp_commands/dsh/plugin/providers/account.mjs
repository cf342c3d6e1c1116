// The DeepSeek account: signing in through a browser, signing out, and the balance.
import { load, modules, mount, service } from '../services.mjs'

/** @import { SignInAttempt } from '../link/types.js' */

const ENDINGS = ['succeeded', 'failed', 'expired', 'cancelled']

const client = () => ({
  version: modules['dsh-llm'].APP_IDENTITY.version,
  locale: Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh') ? 'zh' : 'en',
  timezoneOffsetSeconds: -60 * new Date().getTimezoneOffset(),
})

/** @type {(phases: string[]) => Promise<SignInAttempt>} */
async function attemptIn(phases) {
  for await (const { attempt } of service('deepseekAccount').watch(new AbortController().signal)) {
    if (phases.includes(attempt?.phase)) return attempt
  }
}

/** The browser comes back to a loopback port, which is open only in the process of `login`. */
async function startSignIn() {
  if (!service('webServer')) await mount((await load('dsh-host-webserver')).default, { host: '127.0.0.1', port: 0 })
  await service('deepseekAccount').startSignIn(client(), `http://127.0.0.1:${service('webServer').port}`, 'web')
  return attemptIn(['waiting-browser', ...ENDINGS])
}

export const methods = {
  startSignIn,
  awaitSignIn: () => attemptIn(ENDINGS),
  signOut: async () => void (await service('deepseekAccount').signOut(client())),
  balance: async () => (await service('deepseekAccount')?.getBalance(client()))?.value ?? [],
}
