// Failures, as the Python side is told of them.

/** An error whose `kind` the Python side tells apart. */
export const refusal = (kind, message) => Object.assign(new Error(message), { name: kind })

export const describe = (error) =>
  [error?.message ?? String(error), ...(error?.cause ? [describe(error.cause)] : [])].join(': ')

/** For what may well fail, where having no value is the right result. */
export function attempt(action) {
  try {
    return action()
  } catch {
    return undefined
  }
}
