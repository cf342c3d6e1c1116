// What happens to text on its way out: it is cut to size, made well formed, and rid of keys.

const MOST_CHARACTERS = 2_000_000

/** @type {<Value>(value: Value) => Value} */
export function cutShort(value) {
  /** @type {any} */
  let cut = value
  if (typeof value === 'string' && value.length > MOST_CHARACTERS) {
    cut = `${value.slice(0, MOST_CHARACTERS / 2)}\n[… cut …]\n${value.slice(-MOST_CHARACTERS / 2)}`
  } else if (Array.isArray(value)) cut = value.map(cutShort)
  else if (value && typeof value === 'object') {
    cut = Object.fromEntries(Object.entries(value).map(([key, part]) => [key, cutShort(part)]))
  }
  return cut
}

const secrets = new Set()

/** A server can quote a key in its refusal, and a stored key is known on this side alone. */
export function keepSecret(text) {
  const token = typeof text === 'string' ? text.split(' ').at(-1) : ''
  if (token.length >= 6) secrets.add(token)
}

/** A replacer for JSON.stringify. */
export function fitToSend(field, value) {
  if (typeof value !== 'string') return value
  const hidden = field === 'message' || field === 'error' ? [...secrets] : []
  return hidden.reduce((text, secret) => text.replaceAll(secret, '[removed]'), value.toWellFormed())
}
