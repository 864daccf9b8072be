import { useRef } from "react";
import { Link, useNavigate, useSearchParams } from "react-router";
import { change } from "../../api/queries";
import { useMay } from "../../session/permissions";
import { useParam } from "../../ui/address";
import { LinkButton } from "../../ui/button";
import { Form, Submit } from "../../ui/form";
import { Card, Notice, PageHeader } from "../../ui/page";
import { SearchBox } from "../../ui/search-box";
import { GroupField } from "../groups/group-field";
import { NameFields } from "../owner-fields";
import { PROVIDER_GROUPS, providerOf, SOURCE_TYPES } from "./providers";
import { AWAITING_SECRET, SOURCES, type Source, sourceBody } from "./source";
import { AdvancedFields, CustomFields, SecretFields, secretsOf } from "./source-fields";
import { standInSecret } from "./stand-in";

const CRUMBS = [{ label: "Sources", to: "/sources" }];

const plain = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, "");

function ChooseProvider() {
  const [search, setSearch] = useParam("q", "");
  const groups = Object.entries(PROVIDER_GROUPS).flatMap(([title, providers]) => {
    const found = Object.entries(providers).filter(([type, { name }]) =>
      [type, name].some((text) => plain(text).includes(plain(search))),
    );
    return found.length > 0 ? [{ title, found }] : [];
  });
  return (
    <>
      <PageHeader
        title="New source"
        crumbs={CRUMBS}
        description="Who sends the webhooks? That decides how they are verified."
      />
      <SearchBox label="Find a provider" value={search} onChange={setSearch} />
      {groups.length === 0 && (
        <Notice>
          No provider has that name. You can <Link to="?type=custom">describe how yours signs</Link>.
        </Notice>
      )}
      {groups.map(({ title, found }) => (
        <Card key={title} title={title}>
          <div className="tiles">
            {found.map(([type, { name }]) => (
              <Link key={type} to={`?type=${type}`}>
                {name}
              </Link>
            ))}
          </div>
        </Card>
      ))}
    </>
  );
}

export function NewSource() {
  const type = useSearchParams()[0].get("type") ?? "";
  const navigate = useNavigate();
  const may = useMay();
  // A second try after a lost reply must be the same request, so it keeps its stand-in secret.
  const standIns = useRef<Record<string, string>>({}).current;
  if (!SOURCE_TYPES.includes(type)) return <ChooseProvider />;
  const provider = providerOf(type);

  const create = async (data: FormData): Promise<void> => {
    const body = sourceBody(type, data);
    const config = secretsOf(data);
    const brings = provider.bringsSecret || JSON.parse(body.descriptor?.text ?? "{}")?.secretHandshake;
    const waits = provider.secret !== null && provider.origin === "later" && !config.secret && !brings;
    if (waits) standIns[type] ??= await standInSecret(type);
    const standIn = waits && {
      config: { secret: standIns[type] },
      metadata: { ...JSON.parse(body.metadata?.text ?? "{}"), [AWAITING_SECRET]: "true" },
    };
    const { id } = await change<Source>("POST", SOURCES, { ...body, config, ...standIn }, { refresh: false });
    navigate(`/sources/${id}/setup`);
  };

  return (
    <div className="stack readable">
      <PageHeader
        title={`New ${provider.name} source`}
        crumbs={[...CRUMBS, { label: "New source", to: "/sources/new" }]}
        description="Next you get the URL to paste, and the steps."
      />
      <Card>
        <Form key={type} onSubmit={create}>
          <NameFields name={provider.name} uid={type} />
          <GroupField />
          {type === "custom" && <CustomFields />}
          <SecretFields type={type} mayWait={may("editSourceSecrets")} />
          <AdvancedFields />
          <div className="row end">
            <LinkButton to="/sources">Cancel</LinkButton>
            <Submit>Create source</Submit>
          </div>
        </Form>
      </Card>
    </div>
  );
}
