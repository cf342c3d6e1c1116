// dsh never sees the project's .env, but a key in it still counts.
import { readFileSync, statSync } from 'node:fs'
import { parseEnv } from 'node:util'
import { attempt } from '../link/errors.mjs'
import { insist, internalsOf, rows } from '../services.mjs'

const MOST_BYTES = 1024 * 1024

const isKey = (name) =>
  /(KEY|TOKEN|SECRET|PASSWORD)$/i.test(name) ||
  rows().some(({ entry }) => JSON.stringify(entry.options.config)?.includes(`"apiKeyEnv":"${name}"`))

function readDotenv() {
  const facts = statSync('.env')
  return facts.isFile() && facts.size <= MOST_BYTES ? parseEnv(new TextDecoder().decode(readFileSync('.env'))) : {}
}

export function tapDotenv() {
  const credentials = insist('credentials', internalsOf('credentials'), ['dotenvFallback'])
  const { dotenvFallback } = credentials
  const values = attempt(readDotenv) ?? {}
  credentials.dotenvFallback = function (name) {
    return values[name] && isKey(name)
      ? { value: values[name], source: 'project-env' }
      : dotenvFallback.call(this, name)
  }
}
