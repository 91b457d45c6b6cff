const readingKinds: ReadonlyArray<unknown> = ["read", "search", "fetch"]

/** Whether a tool call could change anything. One that does not say what kind it is could. */
export const isActing = ({ kind }: { readonly kind?: string | null | undefined }): boolean =>
  !readingKinds.includes(kind)
