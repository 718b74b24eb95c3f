import { expect, test } from "vitest";
import { maskingOf } from "../../src/redact/masks.js";

const masked = (text) => maskingOf([]).text(text);
const inJson = (command) => JSON.stringify({ command, note: "it's done" });

test.each([
  "mysql -uroot -p%; ls",
  "cd app\nmysqldump -h db -p'%' shop > dump.sql",
  'docker exec -it mysql mysql -u root -p"%" -e "select 1"',
  "/usr/bin/mariadb -e 'select 1; select 2' -p%",
  "mariadb-dump \\\n  -u app \\\n  -p% shop",
  "sshpass -p % ssh -p 2222 host",
  "sudo sshpass -v -p'%' scp a host:",
  "redis-cli -h cache -p 6379 -a % ping",
  'docker login -u ann -p "%" registry.test',
  "helm registry login registry.test -p %",
  "mongosh -u app -p % shop",
  "sqlcmd -S db -U sa -P '%'",
  "ldapsearch -x -D cn=admin -w %",
])("a command's password is removed, also inside JSON: %s", (command) => {
  const hidden = command.replace("%", "<secret>");
  for (const password of ["Xk29fjq7Lw", "root"]) {
    expect(masked(command.replace("%", password))).toBe(hidden);
    expect(masked(inJson(command.replace("%", password)))).toBe(inJson(hidden));
  }
  expect(masked(hidden)).toBe(hidden);
});

test.each([
  "mkdir -p build/mysql2024 && cp mysql -pr backup",
  "docker run -p 8080:80 nginx",
  "docker run --name mysql -p3306:3306 mysql",
  "docker run --name mongo -p 27017 mongo",
  "find /var/lib/mysql -user mysql -print",
  "mysql -u root -p shop_2024",
  "mysql -u root -p",
  "mysql -P3306 --port=3306 --protocol=tcp; mkdir -pv out",
  'mysql -uroot -p"$DB_PASSWORD" && redis-cli -a $pass',
  "sshpass -f key.txt ssh -p 2222 host",
  "sshpass -e ssh -p 2222 host",
  "redis-cli -p 6379 ping",
  "docker login --password-stdin && docker run -p 80 app",
  "unzip -p a.zip file1.txt",
])("an ordinary flag stays, also inside JSON: %s", (command) => {
  expect([masked(command), masked(inJson(command))]).toEqual([command, inJson(command)]);
});

test("a password is removed from a list of arguments, and then from wherever it is quoted", () => {
  const run = (first, second) => ({
    error: `${first} and ${second} were refused`,
    commands: [
      ["mysql", "-uroot", `-p${first}`],
      ["sshpass", "-p", second, "ssh", "-p", "22"],
      ["mkdir", "-p", "out"],
    ],
  });
  const hidden = run("<secret>", "<secret>");
  expect(maskingOf([]).json(run("Xk29fjq7Lw", "b7 (Hs&82kd"))).toEqual(hidden);
  expect(maskingOf([]).json(hidden)).toBe(hidden);
});
