export function isLoopback(hostname: string): boolean {
  return /^((::ffff:)?127\.[\d.]+|(.*\.)?localhost|\[?::1\]?)$/.test(hostname);
}
