import { z } from "zod";
import { Label, Project } from "../../chat/project.ts";
import { defineTool, pageOf, paging } from "./tool.ts";

const ProjectView = Project.pick({ id: true, name: true, path: true, kind: true, permissions: true, model: true });

export const listProjects = defineTool({
  name: "list_projects",
  description: "Lists the projects that you can see, oldest first. A project is a folder in which chats work.",
  effect: "reads",
  input: z.strictObject(paging),
  output: pageOf(ProjectView),
  run: ({ app, access }, page) => app.projects.list({ ...page, projectIds: access.projectIds }),
});

export const createProject = defineTool({
  name: "create_project",
  description:
    "Adds a project: a folder of the server by its path, a clone of a git url, or with only a name a new notebook.",
  effect: "adds",
  input: z.strictObject({
    name: Label.optional(),
    path: z.string().optional(),
    url: z.string().optional(),
    permissions: Project.shape.permissions.optional(),
    model: z.string().optional().describe("The model of its new chats, as provider/model."),
  }),
  output: ProjectView,
  // Adding a folder is a person's word that it is trusted, which an agent cannot give.
  run: ({ app }, project, signal) => {
    const isNotebook = project.path === undefined && project.url === undefined;
    return app.projects.create({ ...project, trusted: isNotebook || null }, signal);
  },
});
