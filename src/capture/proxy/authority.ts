import { createHash, generateKeyPairSync, type KeyObject, randomBytes, sign, X509Certificate } from "node:crypto";
import { createRequire } from "node:module";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import type * as Schema from "@peculiar/asn1-schema";
import type * as X509 from "@peculiar/asn1-x509";

/** The signing key exists only inside `contextFor`, and is never written anywhere. */
export interface Authority {
  /** This is the root certificate, as PEM. */
  readonly certificate: string;
  contextFor(host: string): SecureContext;
}

interface Party {
  name: string;
  publicKey: KeyObject;
}

const ECDSA_WITH_SHA256 = "1.2.840.10045.4.3.2";
const COMMON_NAME = "2.5.4.3";
const DAY_MS = 86_400_000;

/** This is synchronous, because a child needs the root certificate before `spawn` returns. */
export function createAuthority(): Authority {
  const require = createRequire(import.meta.url);
  const { AsnConvert, OctetString } = require("@peculiar/asn1-schema") as typeof Schema;
  const x509 = require("@peculiar/asn1-x509") as typeof X509;

  const newParty = (name: string) => ({ name, ...generateKeyPairSync("ec", { namedCurve: "P-256" }) });
  const root = newParty(`agentprdiff ${randomBytes(6).toString("hex")}`);
  const server = newParty("agentprdiff proxy");
  const derOf = ({ publicKey }: Party): Buffer => publicKey.export({ type: "spki", format: "der" });
  const idOf = (party: Party): Buffer => createHash("sha1").update(derOf(party)).digest();
  const nameOf = ({ name }: Party): X509.Name => {
    const value = new x509.AttributeValue({ utf8String: name });
    const attribute = new x509.AttributeTypeAndValue({ type: COMMON_NAME, value });
    return new x509.Name([new x509.RelativeDistinguishedName([attribute])]);
  };
  const extension = (extnID: string, value: unknown, critical = false): X509.Extension =>
    new x509.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) });

  const issue = (subject: Party, extensions: X509.Extension[]): string => {
    const signatureAlgorithm = new x509.AlgorithmIdentifier({ algorithm: ECDSA_WITH_SHA256 });
    const keyIdentifier = new x509.KeyIdentifier(idOf(root));
    // A test may have frozen `Date`, and the child goes by the real time.
    const now = performance.timeOrigin;
    const tbsCertificate = new x509.TBSCertificate({
      version: x509.Version.v3,
      // The first byte keeps the number positive and its encoding the shortest.
      serialNumber: Uint8Array.of(1, ...randomBytes(15)).buffer,
      signature: signatureAlgorithm,
      issuer: nameOf(root),
      subject: nameOf(subject),
      validity: new x509.Validity({ notBefore: new Date(now - DAY_MS), notAfter: new Date(now + 365 * DAY_MS) }),
      subjectPublicKeyInfo: AsnConvert.parse(derOf(subject), x509.SubjectPublicKeyInfo),
      extensions: new x509.Extensions([
        ...extensions,
        // From 3.13, Python refuses a chain that lacks these two.
        extension(x509.id_ce_subjectKeyIdentifier, new x509.SubjectKeyIdentifier(idOf(subject))),
        extension(x509.id_ce_authorityKeyIdentifier, new x509.AuthorityKeyIdentifier({ keyIdentifier })),
      ]),
    });
    const signature = sign("sha256", Buffer.from(AsnConvert.serialize(tbsCertificate)), root.privateKey);
    const signatureValue = Uint8Array.from(signature).buffer;
    const certificate = new x509.Certificate({ tbsCertificate, signatureAlgorithm, signatureValue });
    return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
  };

  const contexts = new Map<string, SecureContext>();
  const newContext = (host: string): SecureContext => {
    const name = new x509.GeneralName(isIP(host) ? { iPAddress: host } : { dNSName: host });
    const cert = issue(server, [
      extension(x509.id_ce_subjectAltName, new x509.SubjectAlternativeName([name])),
      extension(x509.id_ce_extKeyUsage, new x509.ExtendedKeyUsage([x509.id_kp_serverAuth])),
    ]);
    return createSecureContext({ cert, key: server.privateKey.export({ type: "pkcs8", format: "pem" }) });
  };
  return {
    certificate: issue(root, [
      extension(x509.id_ce_basicConstraints, new x509.BasicConstraints({ cA: true }), true),
      extension(x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.keyCertSign), true),
    ]),
    contextFor(host) {
      const context = contexts.get(host) ?? newContext(host);
      contexts.set(host, context);
      return context;
    },
  };
}
