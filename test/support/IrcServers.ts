import { execFileSync } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { accepts, daemons, freePort } from "./Daemon.js"

const inspircdModules =
  "cap ircv3 ircv3_accounttag ircv3_batch ircv3_ctctags ircv3_echomessage ircv3_labeledresponse ircv3_msgid ircv3_servertime sasl services_account spanningtree ssl_gnutls"
const athemeModules =
  "protocol/inspircd backend/opensex crypto/pbkdf2v2 nickserv/main nickserv/register saslserv/main saslserv/plain"

/** A real InspIRCd on loopback, with TLS, IRCv3 receipts, and Atheme for accounts. `.ci/install-irc` provides them. */
export const startInspircd = async () => {
  const { dir, start, stop } = daemons("irc")
  const [port, tlsPort, linkPort] = await Promise.all([freePort(), freePort(), freePort()])
  const certificate =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout key.pem -out cert.pem"
  execFileSync("openssl", `${certificate} -subj /CN=irc.test -addext subjectAltName=IP:127.0.0.1`.split(" "), {
    cwd: dir,
    stdio: "ignore"
  })
  writeFileSync(
    join(dir, "inspircd.conf"),
    `<server name="irc.test" description="Test" network="Test" id="00A">
    <path configdir="${dir}" datadir="${dir}" logdir="${dir}" runtimedir="${dir}">
    <bind address="127.0.0.1" port="${port}" type="clients">
    <bind address="127.0.0.1" port="${tlsPort}" type="clients" sslprofile="test">
    <bind address="127.0.0.1" port="${linkPort}" type="servers">
    <sslprofile name="test" provider="gnutls" certfile="cert.pem" keyfile="key.pem" dhfile="" requestclientcert="no">
    <connect allow="*" resolvehostnames="no" useident="no" fakelag="no" threshold="100000" commandrate="10000000"
      recvq="1M" hardsendq="1M" localmax="1000" globalmax="1000" timeout="60" pingfreq="120">
    <dns server="127.0.0.1">
    <options casemapping="rfc1459">
    <link name="services.test" ipaddr="127.0.0.1" port="${linkPort}" allowmask="127.0.0.0/8" sendpass="link" recvpass="link">
    <uline server="services.test">
    <sasl target="services.test" requiressl="no">
    ${inspircdModules.replace(/\S+/g, '<module name="$&">')}`
  )
  writeFileSync(
    join(dir, "atheme.conf"),
    `${athemeModules.replace(/\S+/g, 'loadmodule "modules/$&";')}
    serverinfo { name = "services.test"; desc = "Test"; numeric = "00B"; recontime = 1; netname = "Test";
      hidehostsuffix = "test"; adminname = "Test"; adminemail = "admin@irc.test"; registeremail = "admin@irc.test";
      loglevel = { info; error; network; }; maxlogins = 50; maxusers = 50; mdlimit = 30; emaillimit = 10;
      emailtime = 300; auth = none; casemapping = rfc1459; };
    uplink "irc.test" { host = "127.0.0.1"; port = ${linkPort}; send_password = "link"; receive_password = "link"; };
    nickserv { nick = "NickServ"; user = "NickServ"; host = "services.test"; real = "Nicks"; maxnicks = 5; };
    saslserv { nick = "SaslServ"; user = "SaslServ"; host = "services.test"; real = "SASL"; };
    general { flood_msgs = 0; commit_interval = 60; };`
  )
  writeFileSync(join(dir, "services.db"), "DBV 12\n")
  await start(
    "/usr/sbin/inspircd",
    ["--nofork", "--nopid", "--runasroot", "--config", join(dir, "inspircd.conf")],
    () => accepts(port)
  )
  const files = ["-c", join(dir, "atheme.conf"), "-l", join(dir, "atheme.log"), "-p", join(dir, "atheme.pid")]
  await start("/usr/bin/atheme-services", ["-n", "-D", dir, ...files], (output) =>
    expect(output).toContain("finished synching")
  )
  return { port, tlsPort, ca: readFileSync(join(dir, "cert.pem"), "utf8"), stop }
}

/** A real ngIRCd on loopback. It has no message ids and no echoes, and drops a client that sends too long a line. */
export const startNgircd = async () => {
  const { dir, start, stop } = daemons("irc")
  const port = await freePort()
  const sections = {
    Global: { Name: "irc.test", Info: "Test", Listen: "127.0.0.1", Ports: port, MotdPhrase: "Test" },
    Limits: { MaxConnectionsIP: 0, MaxNickLength: 30, MaxPenaltyTime: 0 },
    Options: { DNS: "no", Ident: "no", PAM: "no", IncludeDir: "" }
  }
  const lines = Object.entries(sections).flatMap(([name, values]) => [
    `[${name}]`,
    ...Object.entries(values).map(([key, value]) => `${key} = ${value}`)
  ])
  writeFileSync(join(dir, "ngircd.conf"), `${lines.join("\n")}\n`)
  await start("/usr/sbin/ngircd", ["--nodaemon", "--config", join(dir, "ngircd.conf")], () => accepts(port))
  return { port, stop }
}
