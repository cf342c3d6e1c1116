// To load its small lock addon, dsh's single executable reads and hashes the 81 MB of packages around it, at every
// start. We hand it a copy of that one file.
import fs from 'node:fs'
import { basename, join } from 'node:path'
import { attempt } from '../link/errors.mjs'
import { insist } from '../services.mjs'

const ADDON = 'system.node'

/** The copy is code that we run, so its bytes are compared each time. */
function verifiedCopy(packed, folder) {
  const bytes = fs.readFileSync(packed)
  const copy = join(folder, ADDON)
  if (attempt(() => fs.readFileSync(copy).equals(bytes))) return copy
  const draft = `${copy}.${process.pid}`
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  fs.writeFileSync(draft, bytes)
  fs.renameSync(draft, copy)
  return copy
}

export function tapNativeCode({ cache }) {
  if (!('pkg' in process)) return // An npm install loads its addons where they are.
  const { dlopen } = insist('process', process, ['dlopen'])
  process.dlopen = (module, path, ...flags) => {
    const loadCopy = () => dlopen.call(process, module, verifiedCopy(path, cache), ...flags) ?? true
    if (basename(path) !== ADDON || !path.includes('node-addon-system') || !attempt(loadCopy)) {
      dlopen.call(process, module, path, ...flags)
    }
  }
}
