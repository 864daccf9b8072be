import { useState } from "react";
import { useNavigate, useParams } from "react-router";
import { change, useApi } from "../../api/queries";
import { ConfigFields } from "../../config/config-fields";
import { configOf } from "../../config/schema";
import { Editing, useEditor } from "../../edits/editing";
import { useRefusal } from "../../session/permissions";
import { LinkButton } from "../../ui/button";
import { Form, SelectField, Submit, TextField } from "../../ui/form";
import { textOf } from "../../ui/form-values";
import { Card, Notice, PageHeader } from "../../ui/page";
import { Loaded, Loading } from "../../ui/states";
import { toast } from "../../ui/toast";
import { INPUT_CRUMB, INPUTS, type Input, type InputKind, inputApi, inputLink, useInputKinds } from "./input";
import { MappingFields, mappingOf } from "./mapping";

function InputForm(props: { kinds: InputKind[]; input?: Input }) {
  // The fields keep what they began with, so changes are judged against that, and not against a later read.
  const [{ kinds, input }] = useState(props);
  const navigate = useNavigate();
  const unseen = useRefusal("seeCredentials");
  const [kind, setKind] = useState(input?.kind ?? kinds[0]?.kind);
  const refusal = input?.configSecrets.length ? unseen : null;
  const schema = refusal ? undefined : kinds.find((each) => each.kind === kind)?.config;
  const editor = useEditor(inputApi(input?.id ?? ""), input, { leaves: true });

  async function save(data: FormData): Promise<void> {
    const config = { ...input?.config, ...(schema && configOf(data, schema, input)) };
    const fields = { config, ...mappingOf(data) };
    if (input) await editor.save(data, fields);
    const { id } = input ?? (await change<Input>("POST", INPUTS, { name: textOf(data, "name"), kind, ...fields }));
    toast(`The input has been ${input ? "saved" : "added"}.`);
    await navigate(inputLink(id), { replace: !input });
  }

  return (
    <Form className="stack endpoint-form" onSubmit={save}>
      <Editing editor={editor}>
        <Card title="What to read">
          {!input && (
            <div className="columns">
              <TextField
                name="name"
                label="Name"
                required
                mono
                placeholder="orders"
                hint="It cannot be changed later."
              />
              <SelectField name="kind" label="Kind" value={kind} onChange={(event) => setKind(event.target.value)}>
                {kinds.map((each) => (
                  <option key={each.kind} value={each.kind}>
                    {each.title}
                  </option>
                ))}
              </SelectField>
            </div>
          )}
          {schema ? (
            <ConfigFields key={kind} schema={schema} stored={input} />
          ) : (
            <Notice>
              {refusal
                ? `Its configuration has secrets, so you cannot change it. ${refusal}`
                : "This server does not have the input's kind, so its configuration cannot be changed here."}
            </Notice>
          )}
        </Card>
        <Card title="How records become events">
          <MappingFields input={input} />
        </Card>
      </Editing>
      <div className="row end">
        <LinkButton to={input ? inputLink(input.id) : INPUT_CRUMB.to}>Cancel</LinkButton>
        <Submit>{input ? "Save input" : "Add input"}</Submit>
      </div>
    </Form>
  );
}

export function NewInput() {
  return (
    <>
      <PageHeader title="New input" crumbs={[INPUT_CRUMB]} />
      <Loaded result={useInputKinds()}>{({ data }) => <InputForm kinds={data} />}</Loaded>
    </>
  );
}

export function EditInput() {
  const { inputId = "" } = useParams();
  const result = useApi<Input>(inputApi(inputId));
  const kinds = useInputKinds();
  // The form must not begin with what was read before the last change.
  const [fresh, setFresh] = useState(false);
  if (!fresh && result.data && !result.isFetching) setFresh(true);
  const crumb = { label: result.data?.name ?? inputId, to: inputLink(inputId) };
  return (
    <>
      <PageHeader title="Edit input" crumbs={[INPUT_CRUMB, crumb]} />
      <Loaded result={result}>
        {(input) =>
          fresh ? <Loaded result={kinds}>{({ data }) => <InputForm kinds={data} input={input} />}</Loaded> : <Loading />
        }
      </Loaded>
    </>
  );
}
