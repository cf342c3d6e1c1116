// A company's gateway or proxy has a certificate that only the system's store knows. Listing that store can take most
// of a minute on a managed Mac, so it is read only once a certificate has been refused, and on a thread of its own.
import { subscribe } from 'node:diagnostics_channel'
import { once } from 'node:events'
import { insist } from '../services.mjs'
import { unlessStopped } from '../tools/calls.mjs'

const UNKNOWN_AUTHORITY = /^(UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|SELF_SIGNED_CERT|DEPTH_ZERO_SELF_SIGNED)/
const LIST_THE_STORE = `require('node:worker_threads').parentPort.postMessage(require('node:tls').getCACertificates('system'))`

const hasUnknownAuthority = (error) =>
  Boolean(error) && (UNKNOWN_AUTHORITY.test(error.code) || hasUnknownAuthority(error.cause))

async function trustTheSystem() {
  const [tls, { Worker }] = [process.getBuiltinModule('node:tls'), process.getBuiltinModule('node:worker_threads')]
  insist('tls', tls, ['getCACertificates', 'setDefaultCACertificates'])
  const worker = new Worker(LIST_THE_STORE, { eval: true })
  worker.unref()
  const [ofSystem] = await once(worker, 'message')
  tls.setDefaultCACertificates([...tls.getCACertificates('default'), ...ofSystem])
}

export function tapCertificates() {
  if (process.env.NODE_USE_SYSTEM_CA !== undefined) return // The user has chosen.
  let trusting
  const trust = () => (trusting ??= trustTheSystem().catch(console.error))
  // The tool for fetching pages does not use `fetch`, and succeeds at its next try.
  subscribe('undici:client:connectError', (/** @type {any} */ { error }) => hasUnknownAuthority(error) && trust())
  const { fetch } = globalThis
  globalThis.fetch = (...request) =>
    fetch(...request).catch(async (error) => {
      if (!hasUnknownAuthority(error)) throw error
      await unlessStopped(trust(), request[1]?.signal ?? new AbortController().signal)
      return fetch(...request) // Nothing was sent over a connection that was refused.
    })
}
