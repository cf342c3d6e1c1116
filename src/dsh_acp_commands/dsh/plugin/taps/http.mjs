// Node's HTTP client gives up on a server that is silent for five minutes, whatever a provider's own deadlines say.
import { insist, service } from '../services.mjs'

let installed

async function install() {
  const undici = insist('undici', await service('loader').import('undici'), [
    'getGlobalDispatcher',
    'setGlobalDispatcher',
  ])
  // The one in place may be dsh's, which knows the proxy.
  const current = insist('dispatcher', undici.getGlobalDispatcher(), ['compose'])
  const patient = (dispatch) => (options, handler) =>
    dispatch({ headersTimeout: 0, bodyTimeout: 0, ...options }, handler)
  undici.setGlobalDispatcher(current.compose(patient))
}

/** The client is slow to load, so this waits for the first request to another provider than DeepSeek, or for `doctor`. */
export const tapHttpDeadlines = () => (installed ??= install())

/** Without it a slow request fails as before, and `doctor` says why. */
export const liftHttpDeadlines = () => tapHttpDeadlines().catch(() => {})
